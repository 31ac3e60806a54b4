// Takes the cells of a session, one after another, and decides when each is over.
"use strict";

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { clearInterval, setImmediate, setInterval } = require("node:timers");
const { inspect, types } = require("node:util");
const background = require("./background.cjs");
const cellFiles = require("./cellfiles.cjs");
const { evaluate, where } = require("./evaluate.cjs");
const host = require("./host.cjs");
const { adaptRequire } = require("./loader.cjs");
const output = require("./output.cjs");
const { repair, resetStreams, snapshot } = require("./repair.cjs");
const { stopTrace } = require("./trace.cjs");

// A cell may replace any global, and any function of a module.
const { Function, JSON: { parse }, Number, Object, Reflect, process } = globalThis;
const { stdout, stderr, uptime } = process;
const { readFileSync, writeSync } = fs;
/** @type {NodeJS.EventEmitter} */
const events = process;

const CELL = path.join(__dirname, "cell.json");
const UNSETTLED = 13; // Node.js's own code for an await that nothing can end.
const INTERRUPTED = 130;
const WATCH_MS = 20;
// process.exit() must not return, so it throws this.
const EXIT = Object.freeze({ message: "process.exit() was called" });

/**
 * @typedef {import("./evaluate.cjs").Cell} Cell
 * @typedef {{plan: Cell, watch: NodeJS.Timeout, finishedAt?: number, drained?: boolean, code?: number}} Running
 * @type {Running | undefined}
 */
let running;

/** @type {fs.ReadStream | undefined} */
let stdin;

/** Reads descriptor 0 without ever closing it. */
function openStdin() {
  /** @type {(fd: number, done: () => void) => void} */
  const close = (_fd, done) => done();
  stdin ??= fs.createReadStream("", { fd: 0, fs: { read: fs.read, close } });
  return stdin;
}

/** @param {string[]} message */
function begin([, ...args]) {
  process.argv.splice(2, Infinity, ...args);
  process.exitCode = undefined;
  /** @type {Running} */
  const cell = { plan: parse(readFileSync(CELL, "utf8")), watch: setInterval(() => watch(cell), WATCH_MS).unref() };
  running = cell;
  const isWanted = () => cell.code === undefined;
  evaluate(cell.plan, isWanted)
    .then((value) => {
      if (!isWanted()) return;
      listen();
      const unsaved = output.save(value, cell.plan.endsInCall === true);
      // On a full disk, the value may be what shows which file to delete.
      if (unsaved !== undefined) stdout.write(`${unsaved}\n`);
      cell.finishedAt = uptime();
      cell.watch.unref();
      watch(cell);
    })
    .catch((error) => isWanted() && fail(error));
}

/** @param {Running} cell */
function watch(cell) {
  if (cell.finishedAt !== undefined) background.unrefEndless(1000 * (uptime() - cell.finishedAt));
}

/** The event loop has run out. */
function idle() {
  const cell = running;
  if (!cell || cell.code !== undefined) return;
  if (cell.finishedAt !== undefined && !cell.drained && events.listenerCount("beforeExit") > 1) {
    // The other listeners may start more work, which is this cell's too.
    cell.drained = true;
    setImmediate(takeListeners, cell, "beforeExit");
  } else if (cell.finishedAt !== undefined) {
    cell.code = Number(process.exitCode ?? 0);
    setImmediate(end, cell);
  } else if (background.mayWake()) {
    cell.watch.ref();
  } else {
    abandon(UNSETTLED, "The cell awaits a promise that nothing can settle.\n");
  }
}

/** @param {unknown} error */
function fail(error) {
  if (error === EXIT) return;
  if (!types.isNativeError(error)) abandon(1, `Uncaught ${inspect(error)}\n`, "Error", typeof error === "string" ? error : inspect(error));
  else if (Reflect.get(error, "code") !== "ERR_SCRIPT_EXECUTION_INTERRUPTED") abandon(1, `${withoutOwnFrames(inspect(error))}\n`, error.name, error.message);
  else {
    resetStreams();
    interrupt();
  }
}

/**
 * Drops our frames, and those of Node.js, which mostly lie between ours and the cell's.
 * @param {string} report
 */
function withoutOwnFrames(report) {
  return report.replace(/\n +at .*?(?=(?: \{)?$)/gm, (frame) =>
    frame.includes(__dirname) || /[ (]node:/.test(frame) ? "" : frame,
  );
}

function interrupt() {
  const statement = running?.finishedAt === undefined ? where() : undefined;
  const waiting = running?.finishedAt === undefined ? "" : " while waiting for the timers, I/O or processes that the cell started";
  abandon(INTERRUPTED, statement ? `Interrupted in the statement at ${statement}\n` : `Interrupted${waiting}\n`);
}

/**
 * Ends the cell early. Until then it is muted: a catch block may run on after process.exit().
 * @param {number} code
 * @param {string} report
 * @param {string} [name] of the error
 * @param {string} [value] its message
 */
function abandon(code, report, name = "Error", value = report.trim()) {
  const cell = running;
  if (!cell || cell.code !== undefined) return;
  cell.code = code;
  if (!report || !host.IS_AWAKE || !output.saveError({ name, value, traceback: report })) say(report);
  for (const stream of [stdout, stderr]) stream.write = () => true;
  background.abandon();
  setImmediate(() => {
    for (const stream of [stdout, stderr]) Reflect.deleteProperty(stream, "write");
    background.abandon();
    end(cell);
  });
}

/**
 * Writes to stderr, whatever the cell has done to the stream.
 * @param {string} text
 */
function say(text) {
  try {
    if (text) writeSync(2, text);
  } catch {
    // The cell has closed it, and the interpreter is about to be replaced.
  }
}

/**
 * Removes the listeners that the cell's own code defines. Those of a library last as long as the session.
 * @param {Running} cell
 * @param {string} event
 */
function takeListeners(cell, event) {
  const all = /** @type {((code: number) => void)[]} */ (events.listeners(event));
  const own = all.filter((listener) => cell.plan.code.includes(Function.prototype.toString.call(listener)));
  for (const listener of own) events.off(event, listener);
  return own;
}

/** @param {Running} cell */
function callExitListeners(cell) {
  try {
    for (const listener of takeListeners(cell, "exit")) listener.call(process, cell.code ?? 0);
  } catch (error) {
    if (error === EXIT) return;
    say(`${withoutOwnFrames(inspect(error))}\n`);
    cell.code ||= 1;
  }
}

/** @param {Running} cell */
function end(cell) {
  running = undefined;
  clearInterval(cell.watch);
  try {
    callExitListeners(cell);
    takeListeners(cell, "beforeExit");
    cellFiles.remove();
    repair();
    listen();
    for (const note of background.endCell(cell.plan.name)) say(`sandbox: ${note}\n`);
  } catch (error) {
    say(`sandbox: Node.js is replaced, because the cell left it unusable: ${Reflect.get(Object(error), "message")}.\n`);
    host.exit(cell.code ?? 0);
  }
  stdin?.destroy();
  stdin = undefined;
  host.send(`done\0${(cell.code ?? 0) & 0xff}`);
  if (host.IS_AWAKE) host.receiveLater(beginNext);
  else beginNext(host.receive());
}

/**
 * One turn of the loop passes first, in which a SIGINT that came too late for the last cell finds none to end.
 * @param {string[]} message
 */
function beginNext(message) {
  setImmediate(() => setImmediate(begin, message));
}

/** @type {Record<string, (argument: any) => unknown>} */
const LISTENERS = {
  SIGINT: interrupt,
  beforeExit: idle,
  worker: background.noteThread,
  uncaughtException: (error) => events.listenerCount("uncaughtException") === 1 && fail(error),
  unhandledRejection: (error) => events.listenerCount("unhandledRejection") === 1 && fail(error),
};

/** Adds the listeners that are missing, since a cell may remove them. */
function listen() {
  for (const event in LISTENERS) {
    if (events.listenerCount(event, LISTENERS[event]) === 0) events.prependListener(event, LISTENERS[event]);
  }
}

/** @param {string[]} message the first cell */
function serve(message) {
  stopTrace();
  delete process.env.SANDBOX_AWAKE;
  process.setSourceMapsEnabled(true);
  adaptRequire();
  Object.defineProperty(process, "stdin", { get: openStdin, configurable: true, enumerable: true });
  process.exit = (code) => {
    abandon(Number(code ?? process.exitCode ?? 0), "");
    throw EXIT;
  };
  background.watchTimers();
  syncBuiltinESMExports();
  listen();
  snapshot();
  setImmediate(begin, message);
}

module.exports = { serve };
