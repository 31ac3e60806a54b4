// The inbox of runs that wait for a person's decision.
/** @import {Approval} from "./types.js" */
import { call, latest } from "./api.js";
import { onChange } from "./changes.js";
import { fill, fillList, h, part } from "./dom.js";
import { when, who } from "./format.js";
import { explain, persist } from "./problems.js";
import { approvalTitle, showRequest, showStatus } from "./request.js";
import { reveal } from "./reveal.js";
import { badge, empty } from "./widgets.js";

const view = part("main", "approvals");
const body = part("div", "approval-body");
const buttons = { approve: part("button", "approve"), deny: part("button", "deny"), withdraw: part("button", "withdraw") };

/** @type {Approval[]} */
let pending = [];
/** The id of the request that is shown or on its way. Only the person changes it, so that a click never lands on a request that they have not seen. */
let chosen = "";
/** @type {Approval | undefined} */
let shown;

function render() {
  Object.assign(part("span", "approvals-count"), { textContent: pending.length, hidden: !pending.length });
  document.title = pending.length ? `(${pending.length}) sandbox` : "sandbox";
  part("p", "inbox-empty").hidden = pending.length > 0;
  fillList(part("ul", "inbox"), pending.map((approval) => ({
    id: approval.id, name: reveal(approvalTitle(approval, approval.excerpt)), detail: reveal(`${approval.id} · ${who(approval.caller)} · ${when(approval.created)}`),
    mark: !approval.waiting && badge("warn", "Nobody waits"),
  })), chosen, open);

  part("div", "decision").hidden = !shown;
  if (!shown) return;
  buttons.approve.hidden = buttons.deny.hidden = shown.status !== "pending";
  buttons.withdraw.hidden = shown.status !== "approved" || shown.waiting;
  const state = part("span", "decision-state"), next = h("span", {}, ...showStatus(shown));
  if (next.textContent !== state.textContent) fill(state, next);
}

/** @param {string} id */
const recordsLink = (id) => !part("a", "audit-tab").hidden && h("a", { href: `#audit/${new URLSearchParams({ approval: id })}` }, "Its audit records");

/** @param {string} id Also goes into the address, so that a reload shows the same request. */
async function open(id) {
  chosen = id;
  shown = undefined;
  history.replaceState(null, "", `#approvals/${id}`);
  fill(body);
  render();
  try {
    /** @type {Approval} */
    const approval = await persist(() => call("GET", `approvals/${encodeURIComponent(id)}`));
    if (chosen !== id) return;
    shown = approval;
    fill(body, ...showRequest(approval, recordsLink(id)));
    render();
  } catch (error) {
    if (chosen === id) fill(body, h("p", { className: "empty" }, `${explain(error)}. A request is kept until a day after its expiry. `, recordsLink(id)));
  }
  // Its status may have changed while it was on its way.
  await refresh();
}

// Only the status is updated, so that the request stays as the person scrolled it.
const updateStatus = latest((/** @type {Approval} */ { id, status, last_change, decided_by, waiting }) => {
  if (shown?.id === id) Object.assign(shown, { status, last_change, decided_by, waiting });
  render();
});

const list = latest((/** @type {Approval[]} */ approvals) => {
  pending = approvals;
  if (!chosen && pending.length && !view.hidden) open(pending[0].id);
  render();
});

async function refresh() {
  await list("approvals");
  const listed = pending.find(({ id }) => id === shown?.id);
  if (shown && shown.status !== "denied" && !(listed && listed.waiting === shown.waiting)) await updateStatus(`approvals/${shown.id}`);
}

/** @param {string} action */
async function act(action) {
  if (!shown) return;
  for (const button of Object.values(buttons)) button.disabled = true;
  try {
    await call("POST", `approvals/${shown.id}/${action}`);
  } finally {
    body.focus();
    await refresh().finally(() => Object.values(buttons).forEach((button) => (button.disabled = false)));
  }
}

/** @returns {(leaving: AbortSignal, id?: string) => void} */
export function startApprovals() {
  for (const [action, button] of Object.entries(buttons)) button.onclick = () => act(action);
  onChange("approvals", refresh);
  onChange("open", refresh);
  // A hidden tab reads no stream, but its title should still say that someone waits. The next try makes up for a failure.
  setInterval(() => document.hidden && refresh().catch(() => {}), 20_000);
  // The stream tells only of pending requests, and an approved one can still be used, withdrawn or expire.
  setInterval(() => shown?.status === "approved" && !document.hidden && updateStatus(`approvals/${shown.id}`).catch(() => {}), 1000);
  return (leaving, id) => {
    leaving.onabort = () => {
      chosen = "";
      shown = undefined;
    };
    fill(body, empty("When policy asks for a person, the run waits here with all that it would be given."));
    render();
    if (id) open(id.toLowerCase());
    else persist(refresh);
  };
}
