// What a run did to its copy of a shared folder: the diff, and the choice to apply or discard it.
/** @import {ApplyResult, ChangeSet} from "./types.js" */
import { call } from "./api.js";
import { ask } from "./dialog.js";
import { fill, h } from "./dom.js";
import { explain } from "./problems.js";
import { listing, reveal } from "./reveal.js";
import { approvalLink, note, section } from "./widgets.js";

/** Sends "settled" when a change set has been applied or discarded. */
export const changeSetEvents = new EventTarget();

/** @param {string} diff */
function showDiff(diff) {
  const shown = listing(diff);
  shown.classList.add("diff");
  let inHunk = false;
  for (const line of shown.querySelectorAll(":scope > div")) {
    const text = line.textContent ?? "";
    // A removed line may itself start with "--", so only its place tells it from a file's header.
    inHunk = text.startsWith("@@") || (inHunk && !text.startsWith("diff "));
    line.className = !inHunk ? "header" : { "+": "added", "-": "removed", "@": "header" }[text[0]] ?? "";
  }
  return shown;
}

/**
 * @param {string} id
 * @param {HTMLElement} outcome Gets the server's answer.
 */
function showChoice(id, outcome) {
  /** @param {() => Promise<boolean>} work Reports whether the change set is gone. */
  const act = (work) => async () => {
    for (const button of buttons) button.disabled = true;
    try {
      bar.hidden = await work();
      if (bar.hidden) changeSetEvents.dispatchEvent(new Event("settled"));
    } catch (error) {
      fill(outcome, note("bad", explain(error)));
    }
    for (const button of buttons) button.disabled = false;
  };
  const apply = async () => {
    /** @type {ApplyResult} */
    const { status, message, approval_id: approval, remaining_id: remaining } = await call("POST", `changes/${id}/apply`);
    fill(outcome, status === "pending_approval"
      ? note("warn", "A person must approve this first. Then press Apply again. ", approvalLink(approval))
      : note(status !== "ok" ? "bad" : remaining ? "warn" : "good", message));
    return status === "ok";
  };
  const discard = async () => {
    if (!(await ask("Discard these changes?", ["The folder stays as it is."], [{ label: "Discard", tone: "danger" }]))) return false;
    await call("DELETE", `changes/${id}`);
    fill(outcome, note("info", "The changes were discarded."));
    return true;
  };
  const buttons = [
    h("button", { value: "Apply", className: "primary", onclick: act(apply) }, "Apply"),
    h("button", { value: "Discard", className: "danger", onclick: act(discard) }, "Discard"),
  ];
  const bar = h("div", { className: "bar" }, ...buttons, h("span", { className: "muted" }, "The folder has not changed yet."));
  return bar;
}

/** @param {string} id */
export function showChangeSet(id) {
  const body = h("div", { className: "part changes" }), outcome = h("div", { role: "status" });
  call("GET", `changes/${id}`).then(
    (/** @type {ChangeSet & {diff: string, partial_diff: boolean}} */ { changes, diff, partial_diff: partial }) => fill(body,
      outcome, showChoice(id, outcome),
      h("ul", { className: "paths" }, ...changes.map(({ kind, path }) => h("li", {}, h("span", { className: "muted" }, `${kind} `), reveal(path)))),
      partial && note("warn", "This is only the start of the diff, and Apply writes all of it. Read the rest with ", h("code", {}, `sandbox changes show ${id}`), "."),
      showDiff(diff)),
    (error) => fill(body, note("info", explain(error))));
  return section("Changes", body);
}
