// The marks in the editor's margin: what admission says of the code, and the line at which its last run failed.
/** @import {Mark} from "./libraries.js" */
/** @import {Assessment, Result} from "./types.js" */
import { call } from "./api.js";
import { draft, draftEvents } from "./draft.js";
import { editor } from "./editor.js";
import { environmentName } from "./options.js";
import { failingLines } from "./traceback.js";

const pauseMs = 700;

/** @typedef {{code: string, marks: Mark[]}} Marked Marks hold only for the text that they were made for. */
/** @type {Record<"checked" | "failed", Marked | undefined>} */
const known = { checked: undefined, failed: undefined };
let checks = 0;

function render() {
  const code = editor.text;
  editor.setMarks(Object.values(known).flatMap((marked) => (marked?.code === code ? marked.marks : [])));
}

/**
 * @param {string[]} sentences The policy starts those about a line with "Line N: ".
 * @param {Mark["severity"]} severity
 * @returns {Mark[]}
 */
const located = (sentences, severity) => sentences.flatMap((sentence) => {
  const [, line, message] = /^Line (\d+): (.*)/s.exec(sentence) ?? [];
  return line ? [{ line: Number(line), severity, message }] : [];
});

/**
 * @param {string} code
 * @param {Assessment} assessment
 */
export function markAssessment(code, { verdict, reasons, warnings, findings, syntax_errors: errors }) {
  const said = [...located(reasons, verdict === "deny" ? "error" : "warning"), ...located(warnings, "warning")];
  /** @param {{line: number, file?: string}} at */
  const unsaid = ({ line, file }) => !file && !said.some((mark) => mark.line === line);
  /** @type {Mark[]} */
  const marks = [...said];
  for (const { line, message } of errors.filter(unsaid)) marks.push({ line, severity: "error", message: `Syntax error: ${message}` });
  for (const { line, symbol, capability } of findings.filter(unsaid)) marks.push({ line, severity: "warning", message: `${symbol} uses the capability “${capability}”.` });
  checks++;
  known.checked = { code, marks };
  render();
}

/**
 * @param {string} code
 * @param {Result} [result] Without one, the last run's mark is removed.
 */
export function markResult(code, result) {
  known.failed = { code, marks: result ? failingLines(result) : [] };
  render();
}

async function check() {
  const turn = ++checks, { language, content: code, artifact_type: type } = draft();
  // Nobody asked for this check, so its failure is not reported. Run would report the same.
  const assessment = type === "code" && code.trim() && await call("POST", "check", { language, code, environment: environmentName() }).catch(() => {});
  if (turn !== checks || code !== editor.text) return;
  if (assessment) return markAssessment(code, assessment);
  known.checked = undefined;
  render();
}

export function startMarks() {
  let typing = 0, asked = "";
  const checkSoon = () => {
    const question = JSON.stringify([draft().language, draft().artifact_type, environmentName(), editor.text]);
    if (question === asked) return;
    asked = question;
    clearTimeout(typing);
    typing = setTimeout(check, pauseMs);
  };
  draftEvents.addEventListener("edit", checkSoon);
  // Opening a program removes the marks, even if it has the same text.
  draftEvents.addEventListener("switch", render);
  checkSoon();
}
