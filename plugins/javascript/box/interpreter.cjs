// The interpreter: starts Node.js, waits for the code, then has Node.js run it as the main program.
"use strict";

const Module = require("node:module");
const path = require("node:path");
const host = require("./host.cjs");
const { hideTrace } = require("./trace.cjs");

const early = process.env.SANDBOX_PRELOAD ? require("./early.cjs") : undefined;
const isAwaited = process.argv.pop() === "false";

/** Does ahead of time what many programs will need. It takes a third as long as Node.js's own start. */
function warm() {
  const { Console } = require("node:console");
  const { Writable } = require("node:stream");
  require("./loader.cjs");
  for (const stream of [process.stdout, process.stderr]) stream.write("");
  new Console(new Writable({ write: (_chunk, _encoding, done) => done() })).log("%s", "", 1, [{ a: 1 }]);
  warmSourceMaps();
  return import("./commonjs.mjs");
}

/** Node.js loads its support for source maps with the first file that has one, as compiled TypeScript does. */
function warmSourceMaps() {
  const { sourceMapsEnabled } = process;
  const map = btoa(JSON.stringify({ version: 3, sources: ["warm.ts"], mappings: "" }));
  const file = path.join(__dirname, "warm.js");
  process.setSourceMapsEnabled(true);
  Reflect.get(Module.prototype, "_compile").call(new Module(file), `//# sourceMappingURL=data:application/json;base64,${map}`, file);
  process.setSourceMapsEnabled(Boolean(sourceMapsEnabled));
}

function run() {
  host.send("ready\0context\0stack=SIGINT");
  const message = host.receive();
  early?.dropReplacedHelpers();
  if (message[0] === "cell") require("./cells.cjs").serve(message);
  else runMain(message);
}

/** @param {string[]} message */
function runMain([, source, kind, ...args]) {
  host.close();
  const entry = path.resolve(source);
  process.argv.splice(1, Infinity, entry, ...args);
  Reflect.deleteProperty(process, "mainModule");
  if (kind === "adapted") require("./loader.cjs").adapt(true);
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(__dirname)) delete require.cache[file];
  }
  // From the tick queue, no frame of this file is beneath the program's.
  process.nextTick(Module.runMain, entry);
}

hideTrace();
for (const stream of [process.stdout, process.stderr]) {
  // Queued output would be lost at process.exit() or a kill.
  Reflect.get(stream, "_handle")?.setBlocking?.(true);
}
(isAwaited && !early ? Promise.resolve() : warm()).then(early?.load).then(run);
