// Runs the code of one cell, as cell.go has prepared it.
"use strict";

const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script, createContext } = require("node:vm");
const { WORK, findSource, program, remember } = require("./program.cjs");

/**
 * These mirror the types in cell.go.
 * @typedef {{from: string, names: Record<string, string>}} Import
 * @typedef {Record<string, import("./program.cjs").Unit>} Units
 * @typedef {{name: string, typed: boolean, code: string, names?: string[], imports?: Import[], units: Units}} Cell
 * @typedef {(specifier: string, options?: object) => Promise<Record<string, unknown>>} Importer
 */

// A cell may declare any name, these too.
const { Object, Reflect, SyntaxError, globalThis: variables } = globalThis;
const requireFromWork = Module.createRequire(WORK + path.sep);

/**
 * A source map lasts only as long as its module.
 * @type {Module[]}
 */
const modules = [];

// Only a script can be broken off by SIGINT. This one calls the cell, from a context that the cell can't see.
const caller = new Script("call()", { filename: __filename });
const callerContext = createContext();

/**
 * @param {string} name
 * @param {unknown} value
 */
function define(name, value) {
  Object.defineProperty(variables, name, { value, configurable: true, enumerable: true, writable: true });
}

/**
 * Makes a variable of the cell's function stand for the global one.
 * @param {string} name
 * @param {() => unknown} get
 * @param {(value: unknown) => void} set
 */
function expose(name, get, set) {
  set(Reflect.get(variables, name));
  Object.defineProperty(variables, name, { get, set, configurable: true, enumerable: true });
}

/**
 * @param {string} specifier
 * @param {Importer} importer
 * @returns {Promise<Record<string, unknown>>}
 */
async function load(specifier, importer) {
  const file = specifier.startsWith(".") ? findSource(path.resolve(WORK, specifier)) : undefined;
  if (file && program().units.get(file)?.required) {
    const exported = requireFromWork(file);
    return exported?.__esModule ? exported : { ...exported, default: exported };
  }
  const options = specifier.endsWith(".json") ? { with: { type: "json" } } : undefined;
  return importer(file ? pathToFileURL(file).href : specifier, options);
}

/**
 * @param {Cell} cell
 * @param {() => boolean} isWanted false once the cell has been abandoned
 * @returns {Promise<unknown>} the value of the last expression
 */
async function evaluate(cell, isWanted) {
  remember(cell.units);
  const filename = path.join(WORK, cell.name);
  const module = Object.assign(new Module("."), { filename, path: WORK, paths: requireFromWork.resolve.paths("_") ?? [] });
  modules.push(module);
  Reflect.set(process, "mainModule", module);
  /** @type {[Importer, (helpers: object) => Promise<unknown>]} */
  const [importer, body] = Reflect.get(module, "_compile").call(module, cell.code, filename, "commonjs");

  for (const name of cell.names ?? []) {
    // Some of Node.js's globals, such as crypto, can't be assigned to.
    if (!Object.getOwnPropertyDescriptor(variables, name)?.writable) define(name, Reflect.get(variables, name));
  }
  for (const { from, names } of cell.imports ?? []) {
    const namespace = await load(from, importer);
    for (const [name, exported] of Object.entries(names)) {
      // In TypeScript it may be a type.
      if (exported !== "*" && !(exported in namespace) && !cell.typed) {
        throw new SyntaxError(`The requested module '${from}' does not provide an export named '${exported}'`);
      }
      define(name, exported === "*" ? namespace : namespace[exported]);
    }
  }
  if (!isWanted()) return undefined;
  callerContext.call = body.bind(undefined, { expose, meta: { url: pathToFileURL(filename).href, filename, dirname: WORK } });
  return caller.runInContext(callerContext, { breakOnSigint: true, displayErrors: false });
}

module.exports = { evaluate };
