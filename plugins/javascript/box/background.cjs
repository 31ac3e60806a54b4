// Decides what a cell waits for once its own code has finished.
//
// Like a script, a cell waits for its timers, requests and child processes. It doesn't wait for things that never
// finish. Servers and their connections are unref'd at once, and intervals after one second, so that a short countdown
// can finish. These keep running during later cells, but never delay them. If a cell fails, exits or is interrupted,
// its timers are cancelled, as a script's would be, and everything else is unref'd.
"use strict";

const timers = require("node:timers");
const promises = require("node:timers/promises");

const INTERVAL_GRACE_MS = 1000;
const { setTimeout, clearTimeout } = timers;

/**
 * @typedef {{unref?: () => void, listening?: boolean, server?: unknown, fd?: number, addMembership?: unknown}} Handle
 * @type {Set<NodeJS.Timeout>}
 */
const started = new Set();
let pruneAt = 1024;
let leftSomething = false;

/** @param {NodeJS.Timeout} timer */
function isOver(timer) {
  return Reflect.get(timer, "_destroyed");
}

/** @param {NodeJS.Timeout} timer */
function note(timer) {
  if (started.add(timer).size > pruneAt) {
    for (const old of started) if (isOver(old)) started.delete(old);
    pruneAt = 1024 + 2 * started.size;
  }
  return timer;
}

/** Node.js has no list of its timers, so we keep one. */
function watchTimers() {
  for (const name of /** @type {const} */ (["setTimeout", "setInterval"])) {
    const noting = new Proxy(timers[name], { apply: (start, self, args) => note(Reflect.apply(start, self, args)) });
    Reflect.set(timers, name, noting);
    Reflect.set(globalThis, name, noting);
  }
  promises.setTimeout = new Proxy(promises.setTimeout, {
    apply: (sleep, _self, [delay, value, options]) =>
      options ? sleep(delay, value, options) : new Promise((wake) => note(setTimeout(wake, delay, value))),
  });
}

/** @param {(handle: Handle) => unknown} wanted */
function unrefHandles(wanted) {
  /** @type {Handle[]} */
  const handles = Reflect.get(process, "_getActiveHandles")();
  for (const handle of handles) {
    if (handle.fd === 1 || handle.fd === 2 || !wanted(handle)) continue;
    handle.unref?.();
    leftSomething = true;
  }
}

/**
 * Unrefs the handles that would otherwise keep the cell from ever finishing.
 * @param {number} waitedMs since the cell's own code finished
 */
function unrefEndless(waitedMs) {
  unrefHandles((handle) => handle.listening || handle.server || handle.addMembership);
  if (waitedMs < INTERVAL_GRACE_MS) return;
  for (const timer of started) {
    if (!Reflect.get(timer, "_repeat") || isOver(timer)) continue;
    timer.unref();
    leftSomething = true;
  }
}

/** @param {boolean} abandoned */
function endCell(abandoned) {
  if (abandoned) {
    for (const timer of started) if (timer.hasRef()) clearTimeout(timer);
    unrefHandles(() => true);
  }
  started.clear();
}

module.exports = { watchTimers, unrefEndless, endCell, mayWake: () => leftSomething };
