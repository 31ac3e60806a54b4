// Adapts Node.js to a program that it would not run unaided: TypeScript, or a mix of module styles.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { compileFunction } = require("node:vm");
const hooks = require("./hooks.cjs");
const output = require("./output.cjs");
const { program, findSource } = require("./program.cjs");
const { stopTrace } = require("./trace.cjs");

const compile = Reflect.get(Module.prototype, "_compile");

/**
 * The entry, once the ES module loader has it ready.
 * @type {string | undefined}
 */
let primed;

/** Gives require the compiled TypeScript, and lets it find a source under its other names. */
function adaptRequire() {
  // A getter that returns a bound function, unlike a wrapper, leaves no frame on the stack.
  Object.defineProperty(Module.prototype, "_compile", {
    configurable: true,
    /** @this {Module} */
    get() {
      const { filename } = this;
      if (filename === primed) return compile.bind(this, "", filename, "module");
      const unit = program().units.get(filename);
      // A cell that has a unit, for its threads, is not itself run from that.
      if (!unit?.required || (this.id === "." && filename !== program().entry)) return compile;
      const importMeta = { url: pathToFileURL(filename).href, filename, dirname: path.dirname(filename) };
      Object.defineProperty(this, "importMeta", { value: importMeta, configurable: true });
      return compile.bind(this, unit.required, filename, "commonjs");
    },
    /** @param {unknown} value */
    set(value) {
      Object.defineProperty(this, "_compile", { value, configurable: true, writable: true });
    },
  });

  const findPath = Reflect.get(Module, "_findPath");
  /** @type {(request: string, folders: string[] | null, ...rest: unknown[]) => unknown} */
  const findPathOrSource = (request, folders, ...rest) =>
    findPath(request, folders, ...rest) || findSource(path.resolve(folders?.[0] ?? "", request)) || false;
  Reflect.set(Module, "_findPath", findPathOrSource);
}

/**
 * Whether Node.js can tell by itself that the file is an ES module.
 * @param {string} file
 */
function isRecognised(file) {
  if (file.endsWith(".mjs")) return true;
  if (!file.endsWith(".js") || !process.features.require_module || fs.existsSync("package.json")) return false;
  // It goes by the error that the file gives as CommonJS, and misses an await inside a template.
  try {
    compileFunction(fs.readFileSync(file, "utf8"));
    return false;
  } catch (error) {
    return !String(error).includes("template");
  }
}

function adaptImport() {
  if (Module.registerHooks) Module.registerHooks(hooks);
  else Module.register("./hooks.cjs", pathToFileURL(__filename));
}

/**
 * Makes globals of the CommonJS variables that the entry, an ES module, uses.
 * @param {string} entry
 * @param {string[]} names
 */
function exposeCommonJS(entry, names) {
  const main = Object.assign(new Module("."), { filename: entry, path: path.dirname(entry) });
  /** @type {Record<string, unknown>} */
  const variables = {
    require: Object.assign(Module.createRequire(entry), { main: process.argv[1] === entry ? main : undefined }),
    module: main,
    exports: main.exports,
    __filename: entry,
    __dirname: main.path,
  };
  for (const name of names) {
    Object.defineProperty(globalThis, name, { value: variables[name], configurable: true, writable: true });
  }
}

/**
 * Has forked processes and worker threads adapt themselves too.
 * @param {boolean} threads
 */
function adaptChildren(threads) {
  process.execArgv = ["--require", path.join(__dirname, "preload.cjs")];
  if (!threads) return;
  const workerThreads = require("node:worker_threads");
  workerThreads.Worker = new Proxy(workerThreads.Worker, {
    construct: (target, [file, options], subclass) =>
      Reflect.construct(target, [file, { execArgv: process.execArgv, ...options }], subclass),
  });
}

/**
 * Has the entry start in the ES module loader, whatever its name.
 * @param {string} entry
 */
function importAsMain(entry) {
  const runMain = Module.runMain;
  Module.runMain = (file = process.argv[1]) =>
    process.nextTick(runMain, file === entry ? hooks.ENTRY : file);
}

/**
 * Starts a lone ES module without hooks. require() takes a module's source as given, and leaves one that awaits linked but
 * not run in the cache of the ES module loader, where Node.js then finds it as the main module.
 * @param {string} entry
 * @param {string} source
 * @returns {boolean} false if it can't be linked, which the ordinary way reports better
 */
function primeAsMain(entry, source) {
  try {
    compile.call(new Module(entry), `${source}\n;await 0`, entry, "module");
  } catch (error) {
    // A missing export leaves the module in the cache, where no second attempt can get past it.
    if (String(error).includes("The requested module")) hooks.rethrowWithoutOwnFrames(error);
    if (Reflect.get(Object(error), "code") !== "ERR_REQUIRE_ASYNC_MODULE") return false;
  }
  primed = entry;
  return true;
}

/** @param {boolean} isMain false in the processes and threads that the program starts */
function adapt(isMain) {
  const { entry, units, imports, threads, lastValue } = program();
  const main = units.get(entry);
  if (lastValue) output.receive(isMain);
  if ([...units.values()].some((unit) => unit.typed)) {
    process.setSourceMapsEnabled(true);
    stopTrace();
  }
  adaptRequire();
  if (units.size === 1 && !main?.typed && !main?.module) return; // Only its last value needed a manifest.
  exposeCommonJS(entry, main?.borrowed ?? []);
  adaptChildren(threads);
  // Before Node.js 22.15 the hooks need a thread of their own, which takes longer to start than most programs run.
  if (!Module.registerHooks && process.features.require_module && units.size === 1 && main?.module) {
    if (primeAsMain(entry, main.imported ?? fs.readFileSync(entry, "utf8"))) return;
  }
  if (units.size > 1 ? imports : main?.module && (main.imported !== undefined || !isRecognised(entry))) {
    adaptImport();
    if (main?.module) importAsMain(entry);
  }
}

module.exports = { adapt, adaptChildren, adaptRequire };
