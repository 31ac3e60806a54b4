// Decides what a cell waits for once its own code has finished.
//
// Like a script, a cell waits for its timers, requests and child processes. It doesn't wait for things that never
// finish. Servers and their connections are unref'd at once, and intervals after one second, so that a short countdown
// can finish. These keep running during later cells, but never delay them. If a cell fails, exits or is interrupted,
// its timers and threads are stopped, as a script's would be, and everything else is unref'd.
"use strict";

const timers = require("node:timers");
const promises = require("node:timers/promises");
const { IS_AWAKE } = require("./host.cjs");

// A cell may replace any global.
const { Promise, Reflect, process } = globalThis;
const { stdout, stderr } = process;

const INTERVAL_GRACE_MS = 1000;
const { setTimeout, clearTimeout } = timers;

/**
 * @typedef {{unref?: () => void, listening?: boolean, server?: unknown, fd?: number, addMembership?: unknown}} Handle
 * @type {Set<NodeJS.Timeout>}
 */
const started = new Set();
/** @type {Set<import("node:worker_threads").Worker>} */
const threads = new Set();
/**
 * What the reader of the current cell's output should know.
 * @type {Set<string>}
 */
const notes = new Set();
/** @type {Set<NodeJS.Timeout>} */
const outlasting = new Set();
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

/** @param {import("node:worker_threads").Worker} thread */
function noteThread(thread) {
  threads.add(thread);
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
    if (!Reflect.get(timer, "_repeat") || isOver(timer) || !timer.hasRef()) continue;
    outlasting.add(timer.unref());
    leftSomething = true;
  }
}

/** Stops what the end of a script would stop. */
function abandon() {
  for (const timer of started) if (timer.hasRef()) clearTimeout(timer);
  for (const thread of threads) {
    thread.stdout.unpipe();
    thread.stderr.unpipe();
    thread.removeAllListeners("message").removeAllListeners("exit").removeAllListeners("error").on("error", () => {});
    void thread.terminate();
  }
  threads.clear();
  unrefHandles(() => true);
}

/**
 * Has a timer that outlasts its cell say so when it prints.
 * @param {NodeJS.Timeout} timer
 * @param {string} cell
 */
function attribute(timer, cell) {
  const callback = Reflect.get(timer, "_onTimeout");
  const printed = () => stdout.bytesWritten + stderr.bytesWritten;
  Reflect.set(timer, "_onTimeout", (/** @type {unknown[]} */ ...args) => {
    const before = printed();
    Reflect.apply(callback, timer, args);
    if (printed() > before) notes.add(`Part of this output is from a timer that ${cell} started.`);
  });
}

/**
 * @param {string} cell its name
 * @returns {string[]} notes on what runs in another call than the one that started it
 */
function endCell(cell) {
  for (const timer of started) if (!isOver(timer)) attribute(timer, cell);
  for (const thread of threads) {
    thread.stdout.on("data", () => notes.add(`Part of this output is from a worker thread that ${cell} started.`));
  }
  if (!IS_AWAKE && [...outlasting].some((timer) => !isOver(timer))) {
    notes.add("A setInterval timer is still running. It pauses now, and runs during later calls until clearInterval stops it. To wait for it, await a promise that it resolves.");
  }
  const said = [...notes];
  for (const set of [started, outlasting, threads, notes]) set.clear();
  return said;
}

module.exports = { watchTimers, noteThread, unrefEndless, abandon, endCell, mayWake: () => leftSomething };
