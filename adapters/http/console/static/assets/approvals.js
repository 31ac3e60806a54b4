// The inbox of runs that wait for a person's decision.
/** @import {Approval} from "./types.js" */
import { call, latest } from "./api.js";
import { onChange } from "./changes.js";
import { fill, fillList, part } from "./dom.js";
import { when, who } from "./format.js";
import { approvalTitle, showApproval } from "./review.js";
import { reveal } from "./reveal.js";
import { approvalBadge, empty } from "./widgets.js";

const view = part("main", "approvals");
const body = part("div", "approval-body");
const state = part("span", "decision-state");
const approve = part("button", "approve");
const deny = part("button", "deny");

/** @type {Approval[]} */
let pending = [];
/**
 * Only the person replaces what is shown, so that a click never lands on a request that they have not seen.
 * @type {Approval | undefined}
 */
let shown;

function render() {
  Object.assign(part("span", "approvals-count"), { textContent: pending.length, hidden: !pending.length });
  document.title = pending.length ? `(${pending.length}) sandbox` : "sandbox";
  part("p", "inbox-empty").hidden = pending.length > 0;
  fillList(part("ul", "inbox"), pending.map((approval) => ({
    id: approval.id, name: reveal(approvalTitle(approval)), detail: reveal(`${who(approval.caller)} · ${when(approval.created)}`),
  })), shown?.id, (id) => open(`approvals/${id}`));

  part("div", "decision").hidden = !shown;
  if (!shown) return fill(body, empty("When policy asks for a person, the run waits here with all that it would be given."));
  const undecided = shown.status === "pending";
  approve.hidden = deny.hidden = !undecided;
  if (!undecided) fill(state, approvalBadge(shown.status), " ", reveal(shown.last_change?.reason ?? ""));
  else if (shown.waiting) fill(state, "An approval lets this exact request run once.");
  else fill(state, "Nobody is waiting for this request. If you approve it, it runs once when it is sent again.");
}

// Only the status is updated, so that the request stays as the person scrolled it.
const updateStatus = latest((/** @type {Approval} */ { id, status, last_change, waiting }) => {
  if (shown?.id === id) Object.assign(shown, { status, last_change, waiting });
  render();
});

const open = latest((/** @type {Approval} */ approval) => {
  shown = approval;
  fill(body, ...showApproval(approval));
  body.scrollTo(0, 0);
  render();
});

const list = latest((/** @type {Approval[]} */ approvals) => {
  pending = approvals;
  const listed = pending.find(({ id }) => id === shown?.id);
  if (shown && listed) shown.waiting = listed.waiting;
  else if (shown?.status === "pending" || shown?.status === "approved") updateStatus(`approvals/${shown.id}`);
  render();
  if (!shown && pending.length && !view.hidden && location.hash === "#approvals") open(`approvals/${pending[0].id}`);
});
const refresh = () => list("approvals");

/** @param {"approve" | "deny"} decision */
async function decide(decision) {
  const approval = shown;
  if (!approval) return;
  approve.disabled = deny.disabled = true;
  try {
    const { status, last_change } = /** @type {Approval} */ (await call("POST", `approvals/${approval.id}/${decision}`));
    Object.assign(approval, { status, last_change });
  } finally {
    approve.disabled = deny.disabled = false;
    body.focus();
    await refresh();
  }
}

/** @returns {(leaving: AbortSignal, id?: string) => void} */
export function startApprovals() {
  approve.onclick = () => decide("approve");
  deny.onclick = () => decide("deny");
  onChange("approvals", refresh);
  onChange("open", refresh);
  // A hidden tab reads no stream, but its title should still say that someone waits. The next try makes up for a failure.
  setInterval(() => document.hidden && refresh().catch(() => {}), 20_000);
  return (_, id) => {
    shown = undefined;
    render();
    refresh().then(() => (id ? open(`approvals/${encodeURIComponent(id)}`) : undefined));
  };
}
