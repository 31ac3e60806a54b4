// What a person is shown before code runs: in the confirmation dialog, and in an approval.
/** @import {Assessment, Finding, RunOptions, Scope, SyntaxProblem} from "./types.js" */
/** @import {Tone} from "./widgets.js" */
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { size } from "./format.js";
import { hasUnseen, reveal } from "./reveal.js";
import { badge, bullets, facts, note } from "./widgets.js";

/** @type {Record<Assessment["verdict"], [Tone, string]>} */
const verdicts = {
  allow: ["good", "Policy allows this code."],
  ask: ["warn", "A person must approve this run before it starts."],
  deny: ["bad", "Policy denies this code."],
};

/** @param {Finding | SyntaxProblem} at */
const place = (at) => h("span", { className: "muted" }, reveal(` ${at.file ? `${at.file}, ` : ""}line ${at.line}`));

/** @param {string} text */
const literal = (text) => h("code", {}, reveal(text));

/** @param {Finding[]} findings */
function showFindings(findings) {
  if (!findings.length) return "None";
  return h("ul", {}, ...findings.map((finding) => h("li", {}, badge("warn", finding.capability), " ", literal(finding.symbol), place(finding))));
}

/** @param {Scope & {language: string, findings: Finding[], env?: Record<string, string>}} run */
export const scopeFacts = (run) => ({
  Language: run.language,
  Timeout: `${run.timeout_seconds} s`,
  "CPU time": !!run.cpu_seconds && `${run.cpu_seconds} s`,
  Environment: run.environment,
  Packages: !!run.packages?.length && h("span", { className: "row" }, ...run.packages.map(literal)),
  "May reach": run.reaches.length ? bullets(run.reaches.map(reveal)) : "Nothing: the box has no network",
  Memory: !!run.memory_bytes && `${Math.round(run.memory_bytes / 2 ** 20)} MiB`,
  Disk: !!run.disk_bytes && `${Math.round(run.disk_bytes / 2 ** 20)} MiB`,
  "May read": !!run.mounts?.length && bullets(run.mounts.map((mount) => reveal(`${mount.from}, at ${mount.path}${mount.mode === "edit" ? ", and change a copy of it" : ""}`))),
  "Gets a copy of": !!run.from?.length && bullets(run.from.map(reveal)),
  "Starts in": run.workdir && literal(run.workdir),
  "Compiler options": run.compiler_options && literal(run.compiler_options.join(" ")),
  Variables: !!run.env && h("ul", {}, ...Object.entries(run.env).map(([name, value]) => h("li", {}, literal(`${name}=${JSON.stringify(value)}`)))),
  Findings: showFindings(run.findings),
});

/** @param {string} text */
export const unseenWarning = (text) =>
  hasUnseen(text) && note("warn", "The code holds invisible characters, or some that change the direction of text. It may not do what it seems to.");

/**
 * Asks whether to run code. What policy denies can only be cancelled.
 * @param {string} title
 * @param {string} code
 * @param {RunOptions} options
 * @param {Assessment} assessment
 */
export async function confirmRun(title, code, options, assessment) {
  const { verdict, reasons, warnings, syntax_errors: errors } = assessment;
  const [tone, sentence] = verdicts[verdict];
  const answer = await ask(reveal(`Run “${title}”?`), [
    note(tone, h("strong", {}, sentence), bullets(reasons.map(reveal))),
    warnings.length > 0 && note("warn", bullets(warnings.map(reveal))),
    unseenWarning(code),
    facts({
      ...scopeFacts(assessment),
      Syntax: errors.length > 0 && h("ul", {}, ...errors.map((error) => h("li", {}, reveal(error.message), place(error)))),
      Session: options.session && literal(options.session),
      Cases: options.cases && `${options.cases.length}, each in a fresh box`,
      Files: options.files && reveal(options.files.length === 1 ? options.files[0].path : `${options.files.length} files`),
      Stdin: options.stdin && size(new Blob([options.stdin]).size),
    }),
  ], verdict === "deny" ? [] : [{ label: verdict === "ask" ? "Ask for approval" : "Run", tone: "primary" }]);
  return answer !== "";
}
