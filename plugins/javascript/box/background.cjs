// Decides what a cell waits for once its own code has finished.
//
// As a script does, it waits for timers, requests and child processes. It doesn't wait for what never runs out: servers
// and their connections are let go at once, and intervals after a second, which lets a short countdown finish. What was
// let go goes on whenever a later cell runs, and holds none of them up. A cell that fails, exits or is interrupted has its
// timers cancelled, as a script would, and all else let go.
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
function letGoOfHandles(wanted) {
  /** @type {Handle[]} */
  const handles = Reflect.get(process, "_getActiveHandles")();
  for (const handle of handles) {
    if (handle.fd === 1 || handle.fd === 2 || !wanted(handle)) continue;
    handle.unref?.();
    leftSomething = true;
  }
}

/**
 * Lets go of what would hold the cell up for ever.
 * @param {number} waitedMs since the cell's own code finished
 */
function letGoOfEndless(waitedMs) {
  letGoOfHandles((handle) => handle.listening || handle.server || handle.addMembership);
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
    letGoOfHandles(() => true);
  }
  started.clear();
}

module.exports = { watchTimers, letGoOfEndless, endCell, mayWake: () => leftSomething };
