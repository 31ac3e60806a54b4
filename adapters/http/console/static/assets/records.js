// The rows of the audit log's table.
/** @import {AuditRecord} from "./types.js" */
import { h } from "./dom.js";
import { who } from "./format.js";
import { reveal } from "./reveal.js";
import { approvalBadge, badge, facts, stateBadge } from "./widgets.js";

// Swedish writes times as sandbox audit does.
const clock = new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium" });

/** @param {AuditRecord} record */
function recordBadge(record) {
  if (record.outcome) return stateBadge(record.outcome);
  // The first release wrote no approval_status, and flagged every approved run.
  if (record.event === "approval") return approvalBadge(record.approval_status ?? (record.allowed ? "approved" : "denied"));
  if (record.verdict === "ask") return badge("warn", "Asked");
  if (!record.allowed) return badge("bad", "Denied");
  return record.flagged && record.reason !== `Approved by ${record.approver}.` ? badge("warn", "Flagged") : badge("info", "Allowed");
}

/**
 * @param {"run" | "approval"} filter
 * @param {string} [id]
 */
const linkCell = (filter, id) => h("td", { className: filter },
  id && h("a", { href: `#audit/${new URLSearchParams({ [filter]: id })}`, title: `All records of this ${filter}` }, reveal(id.slice(0, 10))));

/** @param {AuditRecord} record */
function showWhole(record) {
  const fields = Object.entries(record).map(([name, value]) => [name, reveal(typeof value === "object" ? JSON.stringify(value, null, 2) : String(value))]);
  return h("tr", { className: "whole" }, h("td", { colSpan: 7 },
    record.approval_id && h("a", { href: `#approvals/${encodeURIComponent(record.approval_id)}` }, "Open the request"),
    facts(Object.fromEntries(fields))));
}

/**
 * Gives a record's row, which opens to show all of its fields.
 * @param {AuditRecord} record
 */
export function showRecord(record) {
  const toggle = h("button", { className: "quiet", ariaExpanded: "false" }, h("time", { dateTime: record.timestamp }, clock.format(new Date(record.timestamp))));
  const row = h("tr", {},
    h("td", {}, toggle),
    h("td", {}, recordBadge(record)),
    h("td", {}, h("strong", {}, reveal(record.tool)), h("span", { className: "muted" }, reveal(` ${record.subject ?? record.language ?? ""}`))),
    h("td", { className: "muted" }, reveal(who({ frontend: record.frontend, name: record.caller ?? "", user: record.user }))),
    linkCell("run", record.run_id),
    linkCell("approval", record.approval_id),
    h("td", {}, reveal(record.reason)));
  row.onclick = ({ target }) => {
    if (target instanceof Element && target.closest("a")) return;
    const whole = row.nextElementSibling;
    toggle.ariaExpanded = String(!whole);
    if (whole) whole.remove();
    else row.after(showWhole(record));
  };
  return h("tbody", {}, row);
}
