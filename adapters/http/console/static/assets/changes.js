// Changes to the caller's runs, artifacts and approvals. One tab reads the stream and tells the others.
/** @import {Me} from "./types.js" */
import { call } from "./api.js";
import { part } from "./dom.js";
import { persist, report } from "./problems.js";
import { keepReading, whileVisible } from "./streams.js";

const changes = new EventTarget();

/**
 * @param {"run" | "artifacts" | "approvals" | "open"} name After "open", anything may have changed unheard.
 * A listener that fails because the server is unwell is called again, so that no list stays out of date.
 * @param {(data: any) => unknown} listener
 */
export function onChange(name, listener) {
  changes.addEventListener(name, (event) => persist(() => listener(/** @type {CustomEvent} */ (event).detail)));
}

/** Has every view load its lists. */
export const refreshAll = () => changes.dispatchEvent(new CustomEvent("open"));

/**
 * @param {string} name
 * @param {unknown} detail
 */
function hear(name, detail) {
  const connection = part("span", "connection");
  connection.hidden = name !== "lost" && name !== "refused";
  connection.textContent = name === "lost" ? "Reconnecting…" : "Disconnected";
  if (name === "refused") report(detail);
  changes.dispatchEvent(new CustomEvent(name, { detail }));
}

/** @param {Me} me */
export function startChanges(me) {
  const group = `changes ${JSON.stringify(me)}`;
  const otherTabs = new BroadcastChannel(group);
  otherTabs.onmessage = ({ data }) => hear(data.name, data.detail);
  // A hidden tab reads no stream, but must still notice that its token was revoked. The next try makes up for a failure.
  setInterval(() => document.hidden && call("GET", "me").catch(() => {}), 20_000);
  whileVisible(async (signal) => {
    const read = () => keepReading("events", signal, (name, detail) => {
      hear(name, detail);
      if (navigator.locks) otherTabs.postMessage({ name, detail });
    });
    hear("open", {});
    try {
      await (navigator.locks ? navigator.locks.request(group, { signal }, read) : read());
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  });
}
