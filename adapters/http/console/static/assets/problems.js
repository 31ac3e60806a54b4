// Telling the person what went wrong.
import { part } from "./dom.js";

/** An answer in which the server refused, with its own words as the message. */
export class Problem extends Error {
  /** @param {{status: number, title?: string, detail?: string}} problem */
  constructor({ status, title, detail }) {
    super(detail || title || `The server answered with status ${status}.`);
    this.status = status;
  }

  /** Whether the same request may succeed later. */
  get temporary() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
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

/** Removes the last report. An action calls it, so that what is on screen is never about an earlier one. */
export function dismiss() {
  toast.hidden = true;
}

/** Shows every failure that nothing else handles, so that an action needs no catch of its own. */
export function startProblems() {
  part("button", "toast-close").onclick = dismiss;
  addEventListener("unhandledrejection", (event) => {
    if (event.reason instanceof Problem) event.preventDefault();
    report(event.reason);
  });
}

const retryMs = 1500;
/** @type {Map<object, string>} What each piece of work that waits to try again was told. */
const outages = new Map();

function showOutage() {
  const [text] = outages.values(), banner = part("p", "outage");
  const message = `${text}\nThis page keeps trying, and continues by itself.`;
  banner.hidden = !text;
  // A screen reader would repeat text that is set again.
  if (text && banner.textContent !== message) banner.textContent = message;
}

/**
 * Repeats work for as long as it fails with a temporary problem, which a banner shows meanwhile.
 * @template T
 * @param {() => T} work
 * @returns {Promise<Awaited<T>>}
 */
export async function persist(work) {
  try {
    for (;;) {
      try {
        return await work();
      } catch (error) {
        if (!(error instanceof Problem && error.temporary)) throw error;
        outages.set(work, explain(error));
        showOutage();
      }
      await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
  } finally {
    outages.delete(work);
    showOutage();
  }
}
