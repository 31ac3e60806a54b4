// All that an approval covers, and what has become of it.
/** @import {Approval, Change, ChangeSummary, Preview} from "./types.js" */
/** @import {Child} from "./dom.js" */
import { h } from "./dom.js";
import { size, when, who } from "./format.js";
import { listing, reveal } from "./reveal.js";
import { scopeFacts, unseenWarning } from "./review.js";
import { approvalBadge, badge, bullets, facts, note, section } from "./widgets.js";

/** @param {string} text */
const literal = (text) => h("code", {}, reveal(text));

/**
 * @param {Approval} approval
 * @param {string} [otherwise] What to call one that has no name.
 */
export const approvalTitle = (approval, otherwise) => approval.title || approval.filename || otherwise || `Untitled ${approval.language} code`;

/**
 * @param {string} name
 * @param {Preview} preview
 */
function showPreview(name, { bytes, text, partial }) {
  const gap = text ? partial && "Only the start is shown: the run gets all of it." : bytes > 0 && "This is not shown: it is not text, or there is too much input.";
  return section(h("span", {}, reveal(name), h("span", { className: "muted" }, ` ${size(bytes)}`)), gap && note("warn", gap), text && listing(text));
}

/** @param {Change[]} changes */
const showPaths = (changes = []) => changes.length > 0 && h("ul", {}, ...changes.map(({ kind, path }) => h("li", {}, `${kind} `, literal(path))));

/** @param {ChangeSummary} changes */
const changeFacts = (changes) => ({
  "Change set": literal(changes.id),
  Folders: bullets((changes.folders ?? []).map(reveal)),
  "To be applied": showPaths(changes.paths),
  "Protected, so not applied": showPaths(changes.protected),
  "Not listed": !!changes.more && `${changes.more} more paths`,
});

/**
 * @param {ChangeSummary} changes
 * @param {string} diff
 */
const showDiff = (changes, diff) => section("Diff",
  !!changes.partial_diff && note("warn", "This is only the start of the diff, and approving applies all of it. Read the rest with ", literal(`sandbox changes show ${changes.id}`), "."),
  listing(diff));

/** @param {Approval} approval */
function runFacts(approval) {
  const { filename, args, session, cases = [], output_bytes: output, processes, terminal } = approval;
  // The limits share a row, which leaves room for the code.
  const { Language, Timeout, "CPU time": cpu, Memory, Disk, Findings, ...scope } = scopeFacts(approval);
  const limits = [
    `${Timeout} to run`, cpu && `${cpu} of CPU time`, Memory && `${Memory} of memory`, Disk && `${Disk} of disk`,
    processes && `${processes} processes`, output && `${size(output)} of each stream`,
  ];
  return {
    Program: h("span", {}, filename && literal(filename), filename && " in ", Language),
    Limits: limits.filter(Boolean).join(", "),
    ...scope,
    Arguments: !!args?.length && h("span", { className: "row" }, ...args.map((arg) => literal(JSON.stringify(arg)))),
    Cases: cases.length > 0 && `${cases.length}, each in a box of its own with these limits`,
    Session: session && h("span", {}, literal(session), " The code also gets this session's files and variables, which are not shown."),
    Terminal: !!terminal && "The program gets a terminal. What is typed there can't be shown.",
    Findings,
  };
}

/** @param {Approval} approval */
const showInputs = ({ code = "", language, findings, stdin, stdin_stream: streamed, cases = [], files = [] }) => [
  section("Code", listing(code, language, findings.filter(({ file }) => !file).map(({ line }) => line))),
  streamed && section("Stdin", note("warn", "The caller streams stdin, so it can't be shown and this approval does not cover it.")),
  stdin && showPreview("Stdin", stdin),
  ...cases.map((one, i) => showPreview(`Stdin of case ${i + 1}${one.args ? `, with the arguments ${JSON.stringify(one.args)}` : ""}`, one.stdin)),
  ...files.map((file) => showPreview(`File ${file.path}`, file)),
];

/**
 * @param {Approval} approval
 * @param {Child} history A link to its audit records.
 */
export function showRequest(approval, history) {
  const { code = "", changes } = approval;
  const content = changes ? [showDiff(changes, code)] : showInputs(approval);
  const deleted = !code && approval.status !== "pending";
  return [
    h("h2", {}, reveal(approvalTitle(approval))),
    note("info", h("strong", {}, "Why a person is asked"), bullets(approval.reasons.map(reveal))),
    unseenWarning(code),
    facts({
      Approval: h("span", { className: "row" }, literal(approval.id), history),
      "Asked by": reveal(who(approval.caller)),
      "Asked at": `${when(approval.created)}, and valid until ${when(approval.expires)}`,
      ...(changes ? changeFacts(changes) : runFacts(approval)),
    }),
    ...(deleted ? [note("plain", `The ${changes ? "diff was" : "code, its variables and its input were"} deleted when this request ended.`)] : content),
  ];
}

/**
 * Says what a request's status is, why, and what approving it does.
 * @param {Approval} approval
 * @returns {Child[]}
 */
export function showStatus({ status, waiting, changes, decided_by: approver, last_change: last }) {
  const later = changes ? "the changes are applied when the request is sent again" : "it runs once when it is sent again";
  if (status === "pending" && waiting) return [changes ? "Approving applies these changes now." : "Approving lets this exact request run once, starting now."];
  if (status === "pending") return [badge("warn", "Nobody is waiting"), ` If you approve this request, ${later}.`];
  const sentences = [
    approver && status !== "approved" && status !== "denied" && `Approved by ${approver}.`,
    last?.reason,
    status === "approved" && !waiting && `It has not been used yet: ${later}.`,
  ];
  return [approvalBadge(status), " ", reveal(sentences.filter(Boolean).join(" "))];
}
