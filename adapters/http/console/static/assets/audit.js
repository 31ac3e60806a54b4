// The audit log as it is written, newest first.
/** @import {AuditRecord} from "./types.js" */
import { fill, h, part } from "./dom.js";
import { when, who } from "./format.js";
import { report } from "./problems.js";
import { reveal } from "./reveal.js";
import { keepReading, whileVisible } from "./streams.js";
import { approvalBadge, badge, facts, stateBadge } from "./widgets.js";

const maxRecords = 300;

const records = part("ul", "records");
const tool = part("input", "audit-tool");
const run = part("input", "audit-run");
const denied = part("input", "audit-denied");

/** @param {AuditRecord} record */
function recordBadge(record) {
  if (record.outcome) return stateBadge(record.outcome);
  // The first release wrote no approval_status, and flagged every approved run.
  if (record.event === "approval") return approvalBadge(record.approval_status ?? (record.allowed ? "approved" : "denied"));
  if (record.verdict === "ask") return badge("warn", "Asked");
  if (!record.allowed) return badge("bad", "Denied");
  return record.flagged && record.reason !== `Approved by ${record.approver}.` ? badge("warn", "Flagged") : badge("info", "Allowed");
}

/** @param {AuditRecord} record */
function showRecord(record) {
  const summary = h("summary", {},
    h("time", { className: "muted", dateTime: record.timestamp }, when(record.timestamp)),
    h("span", {}, recordBadge(record)),
    h("strong", {}, reveal(record.tool), h("span", { className: "muted" }, reveal(` ${record.language ?? record.subject ?? ""}`))),
    h("span", { className: "muted" }, reveal(who({ frontend: record.frontend, name: record.caller ?? "", user: record.user }))),
    h("span", {}, reveal(record.reason)));
  const details = h("details", {}, summary);
  details.ontoggle = () => {
    fill(details, summary, facts(Object.fromEntries(Object.entries(record).map(([name, value]) => [name, reveal(String(value))]))));
    summary.focus();
    details.ontoggle = null;
  };
  return h("li", {}, details);
}

/** @type {import("./streams.js").Listener} */
function onEvent(name, data) {
  const state = part("span", "audit-state");
  if (name === "record") {
    records.prepend(showRecord(data));
    records.children[maxRecords]?.remove();
  } else if (name === "open") {
    fill(records);
    fill(state, badge("good", "Live"));
  } else {
    fill(state, badge("warn", "Disconnected"));
    if (name !== "lost") report(data.detail ?? data);
  }
  part("p", "records-empty").hidden = records.children.length > 0;
}

/** @returns {(leaving: AbortSignal) => void} */
export function startAudit() {
  return (leaving) => {
    let reading = new AbortController();
    const read = () => {
      reading.abort();
      reading = new AbortController();
      const filters = { limit: String(maxRecords), tool: tool.value.trim(), run: run.value.trim(), denied: denied.checked ? "true" : "" };
      const query = new URLSearchParams(Object.entries(filters).filter(([, value]) => value));
      whileVisible((signal) => keepReading(`audit?${query}`, signal, onEvent), AbortSignal.any([reading.signal, leaving]));
    };
    part("main", "audit").addEventListener("input", read, { signal: leaving });
    read();
  };
}
