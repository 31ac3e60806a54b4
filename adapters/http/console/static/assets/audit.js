// The whole audit log, a page at a time and newest first. The filters are kept in the address.
/** @import {AuditRecord} from "./types.js" */
import { send } from "./api.js";
import { fill, part } from "./dom.js";
import { explain, persist, report } from "./problems.js";
import { showRecord } from "./records.js";
import { keepReading, whileVisible } from "./streams.js";
import { badge } from "./widgets.js";

const form = part("form", "audit-filters");
const table = part("table", "records");
const pageSize = part("select", "audit-limit");
const newest = part("button", "audit-newest"), newer = part("button", "audit-newer"), older = part("button", "audit-older");
const controls = /** @type {NodeListOf<HTMLInputElement | HTMLSelectElement>} */ (form.querySelectorAll("[name]"));

// How long typing, or a busy log, must pause before the page is fetched.
const settleMs = 250;

/** @type {string[]} The cursors that led from the newest page to this one. */
let trail = [];
let olderCursor = "";
/** @type {Map<string, Element>} */
let rows = new Map();
let showing = new AbortController();

/** What the person has filled in, by the names of the API's parameters, which sandbox audit's flags share. */
const filledIn = () => Object.fromEntries([...controls].map(({ name, value }) => [name, value.trim()]).filter(([, value]) => value));

/** @returns {Record<string, string>} */
function filters() {
  const all = filledIn();
  if (all.tool) all.tool = `*${all.tool.replace(/[[?\\]/g, "\\$&")}*`;
  for (const name of ["since", "until"]) if (all[name]) all[name] = new Date(all[name]).toISOString();
  if (all.verdict !== "flagged") return all;
  delete all.verdict;
  return { ...all, flagged: "true" };
}

/** @param {string} word */
const shellWord = (word) => (/^[\w.:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** @param {Record<string, string>} query */
const commandFor = (query) =>
  ["sandbox audit --limit 0", ...Object.entries(query).map(([name, value]) => (name === "flagged" ? "--flagged" : `--${name} ${shellWord(value)}`))].join(" ");

/**
 * Leaves the rows that stay untouched, so that new records disturb neither an open one nor a selection.
 * @param {AuditRecord[]} records Oldest first.
 */
function showRows(records) {
  /** @type {Map<string, Element>} */
  const next = new Map();
  /** @type {Element | null} */
  let below = null;
  for (const record of records) {
    let key = JSON.stringify(record);
    while (next.has(key)) key += "+";
    below = rows.get(key) ?? table.insertBefore(showRecord(record), below);
    next.set(key, below);
  }
  for (const [key, row] of rows) if (!next.has(key)) row.remove();
  rows = next;
}

/** @param {number} count */
function showSkipped(count) {
  const lines = count === 1 ? "a torn or damaged line" : `${count.toLocaleString()} torn or damaged lines`;
  const textContent = `This page leaves out ${lines} of the log. Run “sandbox audit verify” to find out more.`;
  Object.assign(part("p", "audit-skipped"), { textContent, hidden: !count });
}

function summary() {
  const first = trail.length * Number(pageSize.value) + 1, last = first + rows.size - 1;
  if (!rows.size) return trail.length ? "The older records have been rotated out." : "No records match.";
  return `Records ${first.toLocaleString()}–${last.toLocaleString()}${olderCursor ? ". There are older ones." : ` of ${last.toLocaleString()}.`}`;
}

/**
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 */
async function load(query, signal) {
  const parameters = new URLSearchParams({ ...query, limit: pageSize.value, cursor: trail.at(-1) ?? "" });
  let records = [], next = "", skipped = 0, failure = "";
  try {
    const response = await persist(() => (signal.aborted ? undefined : send("GET", `audit?${parameters}`, {})));
    records = await response?.json();
    next = response?.headers.get("Link")?.match(/[?&]cursor=([\w-]+)/)?.[1] ?? "";
    skipped = Number(response?.headers.get("X-Sandbox-Skipped-Lines"));
  } catch (error) {
    failure = explain(error);
  }
  if (signal.aborted) return;
  olderCursor = next;
  showRows(records);
  showSkipped(skipped);
  fill(part("span", "audit-summary"), failure ? badge("bad", "Not loaded") : summary(), failure && ` ${failure}`);
  older.disabled = !olderCursor;
  table.ariaBusy = "false";
}

/**
 * Loads the newest page, and again whenever the stream has a record that matches.
 * @param {Record<string, string>} query
 * @param {AbortSignal} signal
 */
function follow(query, signal) {
  let loading = load(query, signal), due = false;
  whileVisible((visible) => keepReading(`audit?${new URLSearchParams({ ...query, limit: "1" })}`, visible, (name, data) => {
    if (name !== "record") fill(part("span", "audit-state"), name === "open" ? badge("good", "Live") : badge("warn", "Disconnected"));
    if (name === "error") report(data.detail);
    if (name !== "record" || due) return;
    due = true;
    loading = loading.then(async () => {
      await new Promise((resolve) => setTimeout(resolve, settleMs));
      due = false;
      await load(query, signal);
    });
  }), signal);
}

/**
 * @param {string[]} cursors
 * @param {number} delay In milliseconds.
 */
function turnTo(cursors, delay = 0) {
  showing.abort();
  const { signal } = (showing = new AbortController()), query = filters();
  trail = cursors;
  table.ariaBusy = "true";
  older.disabled = true;
  newest.disabled = newer.disabled = !trail.length;
  fill(part("span", "audit-state"));
  fill(part("code", "audit-command"), commandFor(query));
  const count = Object.keys(query).length;
  Object.assign(part("span", "audit-filtered"), { textContent: count, hidden: !count });
  table.parentElement?.scrollTo(0, 0);
  // On a narrow screen, it is the whole page that scrolls.
  if (table.getBoundingClientRect().top < 0) table.scrollIntoView();
  setTimeout(() => signal.aborted || (trail.length ? load : follow)(query, signal), delay);
}

/** @returns {(leaving: AbortSignal, item?: string) => void} */
export function startAudit() {
  form.oninput = () => {
    history.replaceState(null, "", `#audit/${new URLSearchParams(filledIn())}`);
    turnTo([], settleMs);
  };
  pageSize.oninput = newest.onclick = () => turnTo([]);
  newer.onclick = () => turnTo(trail.slice(0, -1));
  older.onclick = () => turnTo([...trail, olderCursor]);
  part("details", "audit-search").open = matchMedia("(width >= 720px)").matches;
  return (leaving, item) => {
    const wanted = new URLSearchParams(item);
    for (const control of controls) control.value = wanted.get(control.name) ?? "";
    leaving.onabort = () => showing.abort();
    turnTo([]);
  };
}
