// Takes the cells of a session, one after another, and decides when each is over.
"use strict";

const fs = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const path = require("node:path");
const { clearInterval, setImmediate, setInterval } = require("node:timers");
const { inspect, types } = require("node:util");
const background = require("./background.cjs");
const { evaluate } = require("./evaluate.cjs");
const host = require("./host.cjs");
const { adaptRequire } = require("./loader.cjs");

// A cell may declare any name, these too.
const { JSON, Number, Object, Reflect, performance, process } = globalThis;
const { stdout, stderr } = process;

const RESULT = path.resolve(__dirname, "../../outputs/0001-result.txt");
const UNSETTLED = 13; // Node.js's own code for an await that nothing can end.
const INTERRUPTED = 130;
const WATCH_MS = 20;
// process.exit() must not return, so it throws this.
const EXIT = Object.freeze({ message: "process.exit() was called" });

/**
 * @typedef {{watch: NodeJS.Timeout, finishedAt?: number, code?: number}} Running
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
  const cell = { watch: setInterval(() => watch(cell), WATCH_MS).unref() };
  running = cell;
  const isWanted = () => cell.code === undefined;
  evaluate(JSON.parse(fs.readFileSync(path.join(__dirname, "cell.json"), "utf8")), isWanted)
    .then((value) => {
      if (!isWanted()) return;
      if (value !== undefined) writeResult(inspect(value));
      cell.finishedAt = performance.now();
      cell.watch.unref();
      watch(cell);
    })
    .catch((error) => isWanted() && fail(error));
}

/** @param {string} text */
function writeResult(text) {
  try {
    fs.mkdirSync(path.dirname(RESULT), { recursive: true });
    fs.writeFileSync(RESULT, text);
  } catch {
    // On a full disk, the value may be what shows which file to delete.
    fs.rmSync(RESULT, { force: true });
    stdout.write(`${text}\n`);
  }
}

/** @param {Running} cell */
function watch(cell) {
  if (cell.finishedAt !== undefined) background.unrefEndless(performance.now() - cell.finishedAt);
}

/** The event loop has run out. */
function idle() {
  if (!running) return;
  if (running.finishedAt !== undefined) {
    running.code = Number(process.exitCode ?? 0);
    end(running, false);
  } else if (background.mayWake()) {
    running.watch.ref();
  } else {
    abandon(UNSETTLED, "The cell awaits a promise that nothing can settle.\n");
  }
}

/** @param {unknown} error */
function fail(error) {
  if (error === EXIT) return;
  if (!types.isNativeError(error)) abandon(1, `Uncaught ${inspect(error)}\n`);
  else if (Reflect.get(error, "code") === "ERR_SCRIPT_EXECUTION_INTERRUPTED") interrupt();
  else abandon(1, `${withoutOwnFrames(inspect(error))}\n`);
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
  abandon(INTERRUPTED, "Interrupted\n");
}

/**
 * Ends the cell early. Until then it is muted: a catch block may run on after process.exit().
 * @param {number} code
 * @param {string} report
 */
function abandon(code, report) {
  const cell = running;
  if (!cell || cell.code !== undefined) return;
  cell.code = code;
  stderr.write(report);
  for (const stream of [stdout, stderr]) stream.write = () => true;
  background.endCell(true);
  setImmediate(() => {
    for (const stream of [stdout, stderr]) Reflect.deleteProperty(stream, "write");
    end(cell, true);
  });
}

/**
 * @param {Running} cell
 * @param {boolean} abandoned
 */
function end(cell, abandoned) {
  running = undefined;
  clearInterval(cell.watch);
  background.endCell(abandoned);
  stdin?.destroy();
  stdin = undefined;
  host.send(`done\0${(cell.code ?? 0) & 0xff}`);
  const message = host.receive();
  // One turn of the loop passes first, in which a SIGINT that came too late for the last cell finds none to end.
  setImmediate(() => setImmediate(begin, message));
}

/** @param {string[]} message the first cell */
function serve(message) {
  process.argv[1] = path.resolve("cell");
  process.setSourceMapsEnabled(true);
  adaptRequire();
  Object.defineProperty(process, "stdin", { get: openStdin, configurable: true, enumerable: true });
  process.exit = (code) => {
    abandon(Number(code ?? process.exitCode ?? 0), "");
    throw EXIT;
  };
  background.watchTimers();
  syncBuiltinESMExports();
  process.on("SIGINT", interrupt).on("beforeExit", idle);
  process.on("uncaughtException", (error) => process.listenerCount("uncaughtException") === 1 && fail(error));
  process.on("unhandledRejection", (error) => process.listenerCount("unhandledRejection") === 1 && fail(error));
  setImmediate(begin, message);
}

module.exports = { serve };
