// Cases: the inputs that a program is tried on, and how each went.
/** @import {Case, CaseResult} from "./types.js" */
import { fill, h, part } from "./dom.js";
import { duration, size } from "./format.js";
import { reveal } from "./reveal.js";
import { printed } from "./terminal.js";
import { badge, note, section, stateBadge } from "./widgets.js";

const list = part("ol", "case-list");

/** @returns {Case[]} */
export const readCases = () => [...list.children].map((row) => {
  const [stdin, expected] = row.querySelectorAll("textarea");
  return { stdin: stdin.value, expected_output: expected.value || undefined };
});

const announce = () => list.dispatchEvent(new Event("input", { bubbles: true }));

/** @param {Case} one */
function addRow({ stdin, expected_output: expected = "" }) {
  const remove = () => {
    row.remove();
    announce();
  };
  const row = h("li", { className: "fields" },
    h("label", { className: "field" }, "Stdin", h("textarea", { rows: 2, spellcheck: false, value: stdin })),
    h("label", { className: "field" }, "Expected output", h("textarea", { rows: 2, spellcheck: false, value: expected, placeholder: "Any" })),
    h("button", { className: "quiet small", onclick: remove }, "Remove"));
  return list.appendChild(row);
}

/** @param {Case[]} cases */
export function startCases(cases) {
  cases.forEach(addRow);
  part("button", "add-case").onclick = () => {
    addRow({ stdin: "" }).querySelector("textarea")?.focus();
    announce();
  };
}

/** @param {CaseResult} result */
const hasFailed = ({ status, passed }) => status !== "ok" || passed === false;

/** @param {CaseResult} result */
function verdict({ status, passed }) {
  if (status !== "ok" || passed === undefined) return stateBadge(status);
  return passed ? badge("good", "Passed") : badge("bad", "Wrong output");
}

/** @param {CaseResult[]} results */
export function showCases(results) {
  const firstFailure = results.findIndex(hasFailed);
  const rows = results.map((result, index) => {
    const { name, stdout, stderr, message, difference, truncated, peak_memory_bytes: memory } = result;
    const body = h("div", { className: "part" });
    // There may be a thousand, so each is drawn when it is opened.
    const ontoggle = () => fill(body,
      difference && note("bad", difference), message && note(hasFailed(result) ? "bad" : "info", message),
      truncated && note("warn", "The output passed its limit: its start and end are shown."),
      stderr && section("stderr", printed(stderr)), section("stdout", printed(stdout)));
    return h("details", { className: "case", open: index === firstFailure, ontoggle },
      h("summary", {}, h("span", { className: "name" }, reveal(name || `Case ${index + 1}`)),
        h("span", {}, duration(result.duration_ms), memory > 0 && ` · ${size(memory)}`), verdict(result)),
      body);
  });
  return section(`${results.length - results.filter(hasFailed).length} of ${results.length} cases passed`, h("div", {}, ...rows));
}
