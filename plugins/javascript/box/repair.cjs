// Undoes what a cell did to the streams and the process, which later cells need.
"use strict";

const { fstatSync } = require("node:fs");

// A cell may replace any global.
const { Error, Object, Reflect, console, process, globalThis: global } = globalThis;
const streams = [process.stdout, process.stderr];
const DESCRIPTORS = ["stdin", "stdout", "stderr", "the interpreter's connection"];

/** @type {{owner: object, name: string, was: PropertyDescriptor | undefined}[]} */
let properties = [];
/** @type {(number | undefined)[]} */
let files = [];

/** @param {number} fd */
function identify(fd) {
  try {
    return fstatSync(fd).ino;
  } catch {
    return undefined;
  }
}

/** Notes the state to go back to. */
function snapshot() {
  // Ending a stream must not shut down the descriptor beneath it.
  for (const stream of streams) stream._final = (done) => done();
  /** @type {(owner: object, names: string[]) => typeof properties} */
  const note = (owner, names) => names.map((name) => ({ owner, name, was: Object.getOwnPropertyDescriptor(owner, name) }));
  properties = [
    ...note(global, ["console", "process", "global", "globalThis"]),
    ...note(process, ["stdin", "stdout", "stderr", "argv", "env", "exit", "nextTick"]),
    ...note(console, [...Object.keys(console), "_stdout", "_stderr"]),
    ...streams.flatMap((stream) => note(stream, ["write", "_write", "_writev"])),
  ];
  files = DESCRIPTORS.map((_name, fd) => identify(fd));
}

/** Goes back to the snapshot. It throws if that can't be done. */
function repair() {
  for (const { owner, name, was } of properties) {
    if (!(was ? Reflect.defineProperty(owner, name, was) : Reflect.deleteProperty(owner, name)) && Reflect.get(owner, name) !== was?.value) {
      throw new Error(`it changed ${name} for good`);
    }
  }
  DESCRIPTORS.forEach((name, fd) => {
    if (identify(fd) !== files[fd]) throw new Error(`it closed ${name}`);
  });
  if (!Object.isExtensible(global)) throw new Error("it froze the global object");
  for (const stream of streams) {
    while (stream.writableCorked > 0) stream.uncork();
    if (!stream.writable) Reflect.get(stream, "_undestroy").call(stream);
  }
}

/** An interrupt can break off a write half way, and its stream would then hold back all later output. */
function resetStreams() {
  for (const stream of streams) {
    const state = Reflect.get(stream, "_writableState"); // It also holds the options for its replacement.
    Reflect.set(stream, "_writableState", new state.constructor(state, stream, true));
  }
}

module.exports = { snapshot, repair, resetStreams };
