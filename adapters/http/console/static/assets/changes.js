// Changes to the caller's runs, artifacts and approvals. One tab reads the stream and tells the others.
/** @import {Me} from "./types.js" */
import { part } from "./dom.js";
import { report } from "./problems.js";
import { keepReading, whileVisible } from "./streams.js";

const changes = new EventTarget();

/**
 * @param {"run" | "artifacts" | "approvals" | "open"} name After "open", anything may have changed unheard.
 * @param {(data: any) => unknown} listener
 */
export function onChange(name, listener) {
  changes.addEventListener(name, (event) => listener(/** @type {CustomEvent} */ (event).detail));
}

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
