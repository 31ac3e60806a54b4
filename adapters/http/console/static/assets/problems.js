// Telling the person what went wrong.
import { part } from "./dom.js";

/** An answer in which the server refused, with its own words as the message. */
export class Problem extends Error {
  /** @param {{status: number, title?: string, detail?: string}} problem */
  constructor({ status, title, detail }) {
    super(detail || title || `The server answered with status ${status}.`);
    this.status = status;
  }
}

/** @param {unknown} error */
export function explain(error) {
  const text = error instanceof Error ? error.message : String(error);
  return text.charAt(0).toUpperCase() + text.slice(1);
}

const toast = part("div", "toast");

/** @param {unknown} error */
export function report(error) {
  toast.hidden = false;
  part("span", "toast-text").textContent = explain(error);
}

/** Shows every failure that nothing else handles, so that an action needs no catch of its own. */
export function startProblems() {
  part("button", "toast-close").onclick = () => (toast.hidden = true);
  addEventListener("unhandledrejection", (event) => {
    if (event.reason instanceof Problem) event.preventDefault();
    report(event.reason);
  });
}
