// Event streams, read with fetch because EventSource can't send a token.
import { send } from "./api.js";
import { Problem } from "./problems.js";

/** @typedef {(name: string, data: any) => void} Listener Hears "open" first, then the server's events. */

// All of a browser's tabs share six connections to a host. Streams leave one free, or even Cancel would hang.
const slots = 5;

/** @param {number} ms */
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
async function inSlot(signal, work) {
  // Only HTTPS and loopback pages have locks.
  if (!navigator.locks) return work();
  while (!signal.aborted) {
    for (let slot = 0; slot < slots; slot++) {
      const done = await navigator.locks.request(`stream ${slot}`, { ifAvailable: true }, async (lock) => {
        if (lock) await work();
        return lock !== null;
      });
      if (done) return;
    }
    await pause(500);
  }
}

/**
 * Reads one stream, until it ends or breaks or the signal aborts.
 * @param {string} path
 * @param {object | undefined} body Makes the request a POST.
 * @param {AbortSignal} signal
 * @param {Listener} listener
 */
export function readStream(path, body, signal, listener) {
  return inSlot(signal, async () => {
    const response = await send(body ? "POST" : "GET", path, { body, signal, accept: "text/event-stream" });
    const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
    listener("open", {});
    let line = "", name = "";
    for (;;) {
      const chunk = await reader?.read().catch(() => undefined);
      if (chunk?.value === undefined || signal.aborted) return;
      const [first, ...later] = chunk.value.split("\n");
      line += first;
      for (const next of later) {
        if (line.startsWith("event:")) name = line.slice("event:".length).trim();
        // The server writes each value as one line of JSON.
        if (line.startsWith("data:")) listener(name, JSON.parse(line.slice("data:".length)));
        line = next;
      }
    }
  });
}

/**
 * Reads a stream again whenever it breaks, until the signal aborts or the server refuses.
 * The listener gets "lost" at each break, and "refused" with a Problem.
 * @param {string} path
 * @param {AbortSignal} signal
 * @param {Listener} listener
 */
export async function keepReading(path, signal, listener) {
  for (let wait = 250; !signal.aborted; wait = Math.min(wait * 2, 5000)) {
    try {
      await readStream(path, undefined, signal, listener);
      wait = 250;
    } catch (error) {
      if (!(error instanceof Problem)) throw error;
      if (!error.temporary) return listener("refused", error);
    }
    if (signal.aborted) return;
    listener("lost", {});
    await pause(wait);
  }
}

/**
 * Starts work whenever this tab comes into view, and aborts it when the tab is hidden, which frees its connections.
 * @param {(signal: AbortSignal) => void} work
 * @param {AbortSignal} until
 */
export function whileVisible(work, until = new AbortController().signal) {
  let turn = new AbortController();
  const update = () => {
    turn.abort();
    turn = new AbortController();
    if (!document.hidden) work(AbortSignal.any([turn.signal, until]));
  };
  document.addEventListener("visibilitychange", update, { signal: until });
  update();
}
