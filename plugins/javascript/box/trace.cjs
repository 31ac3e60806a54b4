// The interpreter starts with --trace-sigint, with which Node.js prints the stack even of a busy loop. The host sends
// SIGINT at a time limit.
"use strict";

/** Keeps the option from the program and its children. */
function hideTrace() {
  process.execArgv = process.execArgv.filter((option) => option !== "--trace-sigint");
}

/**
 * The trace ignores source maps, so its lines are wrong for compiled code. Before Node.js 22.19, it can be turned off only
 * through the listeners with which it makes way for a program's own handler.
 */
function stopTrace() {
  const events = /** @type {NodeJS.EventEmitter} */ (process);
  for (const [event, name] of [["removeListener", "_onRemoveListener"], ["newListener", "_onNewListener"]]) {
    const listener = /** @type {((signal: string) => void) | undefined} */ (events.listeners(event).find((one) => one.name === name));
    if (!listener) continue;
    events.off(event, listener);
    if (event === "newListener") listener("SIGINT");
  }
}

module.exports = { hideTrace, stopTrace };
