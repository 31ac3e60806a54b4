// The worker: boots Node.js, waits for the code, then has Node.js run it as the main program.
"use strict";

const { Console } = require("node:console");
const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { Writable } = require("node:stream");
const { adapt } = require("./loader.cjs");

const HOST = 3;
const early = process.env.SANDBOX_PRELOAD ? require("./early.cjs") : undefined;

/** @param {string} message */
function send(message) {
  fs.writeSync(HOST, `${Buffer.byteLength(message)}\n${message}`);
}

/** @param {number} length */
function read(length) {
  const bytes = Buffer.alloc(length);
  for (let filled = 0; filled < length; ) {
    const count = fs.readSync(HOST, bytes, filled, length - filled, null);
    if (count === 0) process.exit(0); // The box was not needed.
    filled += count;
  }
  return bytes.toString();
}

function receive() {
  let header = "";
  while (!header.endsWith("\n")) header += read(1);
  return read(Number(header)).split("\0");
}

function warm() {
  for (const stream of [process.stdout, process.stderr]) {
    // Queued output would be lost at process.exit() or a kill.
    Reflect.get(stream, "_handle")?.setBlocking?.(true);
    stream.write("");
  }
  new Console(new Writable({ write: (_chunk, _encoding, done) => done() })).log("%s", "", 1, [{ a: 1 }]);
  return import("./commonjs.mjs");
}

function run() {
  send("ready");
  const [, source, kind, ...args] = receive();
  fs.closeSync(HOST);
  early?.giveWay();

  const entry = path.resolve(source);
  process.argv.splice(1, Infinity, entry, ...args);
  Reflect.deleteProperty(process, "mainModule");
  if (kind === "adapted") adapt();
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(__dirname)) delete require.cache[file];
  }
  // From the tick queue, no frame of this file is beneath the program's.
  process.nextTick(Module.runMain, entry);
}

warm().then(early?.load).then(run);
