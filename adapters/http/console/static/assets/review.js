// What a person is shown before code runs: in the confirmation dialog, and in an approval.
/** @import {Approval, Assessment, Change, ChangeSummary, Finding, Preview, RunOptions, Scope, SyntaxProblem} from "./types.js" */
/** @import {Tone} from "./widgets.js" */
import { ask } from "./dialog.js";
import { h } from "./dom.js";
import { size, when, who } from "./format.js";
import { hasUnseen, listing, reveal } from "./reveal.js";
import { badge, bullets, facts, note, section } from "./widgets.js";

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
const scopeFacts = (run) => ({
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
const unseenWarning = (text) =>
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
      Stdin: options.stdin && size(new Blob([options.stdin]).size),
    }),
  ], verdict === "deny" ? [] : [{ label: verdict === "ask" ? "Ask for approval" : "Run", tone: "primary" }]);
  return answer !== "";
}

/**
 * @param {string} name
 * @param {Preview} preview
 */
function showPreview(name, { bytes, text, partial }) {
  const gap = text ? partial && "Only the start is shown: the run gets all of it." : bytes > 0 && "This is not shown: it is not text, or there is too much input.";
  return section(h("span", {}, reveal(name), h("span", { className: "muted" }, ` ${size(bytes)}`)), gap && note("warn", gap), text && listing(text));
}

/** @param {Approval} approval */
export const approvalTitle = (approval) => approval.title || `Untitled ${approval.language} code`;

/** @param {Change[]} changes */
const showPaths = (changes = []) => changes.length > 0 && h("ul", {}, ...changes.map(({ kind, path }) => h("li", {}, `${kind} `, literal(path))));

/**
 * @param {ChangeSummary} changes
 * @param {string} diff
 * @param {Record<string, string | DocumentFragment>} asked
 */
const showChanges = (changes, diff, asked) => [
  facts({
    ...asked,
    Folders: bullets((changes.folders ?? []).map(reveal)),
    "To be applied": showPaths(changes.paths),
    "Protected, so not applied": showPaths(changes.protected),
    "Not listed": !!changes.more && `${changes.more} more paths`,
  }),
  section("Diff",
    !!changes.partial_diff && note("warn", "This is only the start of the diff, and approving applies all of it. Read the rest with ", literal(`sandbox changes show ${changes.id}`), "."),
    listing(diff)),
];

/** @param {Approval} approval */
export function showApproval(approval) {
  const { code = "", findings, stdin, args, session, files = [], cases = [] } = approval;
  const heading = [
    h("h2", {}, reveal(approvalTitle(approval))),
    note("info", h("strong", {}, "Why this needs a decision"), bullets(approval.reasons.map(reveal))),
    unseenWarning(code),
  ];
  const asked = { "Asked by": reveal(who(approval.caller)), "Asked at": `${when(approval.created)}, and expires at ${when(approval.expires)}` };
  if (approval.changes) return [...heading, ...showChanges(approval.changes, code, asked)];
  return [
    ...heading,
    facts({
      ...asked,
      ...scopeFacts(approval),
      Arguments: !!args?.length && h("span", { className: "row" }, ...args.map((arg) => literal(JSON.stringify(arg)))),
      Cases: cases.length > 0 && `${cases.length}, each in a box of its own with these limits`,
      Session: session && h("span", {}, literal(session), " The code also gets this session's files and variables, which are not shown."),
    }),
    section("Code", listing(code, approval.language, findings.filter(({ file }) => !file).map(({ line }) => line))),
    approval.stdin_stream && section("Stdin", note("warn", "The caller streams stdin, so it can't be shown and this approval does not cover it.")),
    stdin && showPreview("Stdin", stdin),
    ...cases.map((one, i) => showPreview(`Stdin of case ${i + 1}${one.args ? `, with the arguments ${JSON.stringify(one.args)}` : ""}`, one.stdin)),
    ...files.map((file) => showPreview(`File ${file.path}`, file)),
  ];
}
