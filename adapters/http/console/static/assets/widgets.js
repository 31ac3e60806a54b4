// Small pieces that several views show.
/** @import {Child} from "./dom.js" */
import { h, part } from "./dom.js";

/** @typedef {"good" | "bad" | "warn" | "info" | "plain"} Tone */

/** @type {Record<string, [Tone, string] | undefined>} */
const states = {
  queued: ["plain", "Queued"],
  running: ["info", "Running"],
  installing: ["info", "Installing"],
  interrupted: ["warn", "Interrupted"],
  pending_approval: ["warn", "Needs approval"],
  ok: ["good", "Success"],
  error: ["bad", "Failed"],
  failed: ["bad", "Could not run"],
  compile_error: ["bad", "Compile error"],
  timeout: ["bad", "Timed out"],
  out_of_memory: ["bad", "Out of memory"],
  denied: ["bad", "Denied"],
  cancelled: ["plain", "Cancelled"],
};

/**
 * @param {Tone} tone
 * @param {string} text
 */
export const badge = (tone, text) => h("span", { className: `badge ${tone}` }, text);

/** @param {string} state A run's state, or its result's status. */
export const stateBadge = (state) => badge(...(states[state] ?? ["plain", state]));

/** @type {Record<string, [Tone, string] | undefined>} */
const approvalStatuses = {
  approved: ["good", "Approved"],
  used: ["good", "Approved and used"],
  denied: ["bad", "Denied"],
  withdrawn: ["plain", "Withdrawn"],
  expired: ["plain", "Expired"],
};

/** @param {string} status */
export const approvalBadge = (status) => badge(...(approvalStatuses[status] ?? ["plain", status]));

/**
 * @param {Tone} tone
 * @param {...Child} content
 */
export const note = (tone, ...content) => h("div", { className: `note ${tone}` }, ...content);

/** @param {string | undefined} id Gets no link if the token can't approve. */
export const approvalLink = (id) => !part("a", "approvals-tab").hidden && h("a", { href: `#approvals/${id}` }, "Review it");

/** @param {string} text */
export const empty = (text) => h("p", { className: "empty" }, text);

/**
 * @param {Child} heading
 * @param {...Child} content
 */
export const section = (heading, ...content) => h("section", { className: "part" }, h("h3", {}, heading), ...content);

/** @param {Child[]} items */
export const bullets = (items) => h("ul", { className: "bullets" }, ...items.map((item) => h("li", {}, item)));

/**
 * Lists the names that have a value.
 * @param {Record<string, Child>} values
 * @param {string} className
 */
export const facts = (values, className = "facts") =>
  h("dl", { className }, ...Object.entries(values).map(([name, value]) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));
