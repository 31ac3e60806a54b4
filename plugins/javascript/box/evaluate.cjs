// Runs the code of one cell, as cell.go has prepared it.
"use strict";

const Module = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { Script, createContext } = require("node:vm");
const cellFiles = require("./cellfiles.cjs");
const { WORK, findSource, program, remember } = require("./program.cjs");
const variables = require("./variables.cjs");

/**
 * These mirror the types in cell.go.
 * @typedef {{from: string, names: Record<string, string>}} Import
 * @typedef {Record<string, import("./program.cjs").Unit>} Units
 * @typedef {object} Cell
 * @property {string} name
 * @property {boolean} typed
 * @property {string} code
 * @property {string} [source]
 * @property {boolean} [endsInCall]
 * @property {string[]} [names]
 * @property {Import[]} [imports]
 * @property {Units} units
 */

/**
 * @typedef {(specifier: string, options?: object) => Promise<Record<string, unknown>>} Importer
 */

// A cell may replace any global.
const { Object, Reflect, SyntaxError, process } = globalThis;
const { findSourceMap } = Module;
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
 * The top-level statement that is running, as a line of the compiled cell that counts from 0.
 * @type {{filename: string, line: number} | undefined}
 */
let position;

/** Gives the file and line of the top-level statement that is running, if there is one. */
function where() {
  if (!position) return undefined;
  const entry = findSourceMap(position.filename)?.findEntry(position.line, 0);
  return entry && "originalLine" in entry ? `${position.filename}:${entry.originalLine + 1}` : undefined;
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
  position = undefined;
  remember(cell.units);
  const filename = path.join(WORK, cell.name);
  const module = Object.assign(new Module("."), { filename, path: WORK, paths: requireFromWork.resolve.paths("_") ?? [] });
  modules.push(module);
  Reflect.set(process, "mainModule", module);
  process.argv[1] = filename;
  if (cell.source) cellFiles.add(filename, cell.source);
  cellFiles.write();

  variables.synchronize();
  for (const name of cell.names ?? []) variables.declare(name);
  // The first line has none of the cell's own code, so this moves nothing.
  const code = `return (__expose) => {${variables.copiesFor(cell.code, "__expose")}${cell.code}\n};`;
  /** @type {[Importer, (helpers: object) => Promise<unknown>]} */
  const [importer, body] = Reflect.get(module, "_compile").call(module, code, filename, "commonjs")(variables.expose);

  for (const { from, names } of cell.imports ?? []) {
    const namespace = await load(from, importer);
    for (const [name, exported] of Object.entries(names)) {
      // In TypeScript it may be a type.
      if (exported !== "*" && !(exported in namespace) && !cell.typed) {
        throw new SyntaxError(`The requested module '${from}' does not provide an export named '${exported}'`);
      }
      variables.define(name, exported === "*" ? namespace : namespace[exported]);
    }
  }
  if (!isWanted()) return undefined;
  /** @param {number} line */
  const at = (line) => {
    if (isWanted()) position = { filename, line };
    variables.synchronize();
  };
  const meta = { url: pathToFileURL(filename).href, filename, dirname: WORK, main: true };
  callerContext.call = body.bind(undefined, { at, expose: variables.expose, meta });
  return caller.runInContext(callerContext, { breakOnSigint: true, displayErrors: false });
}

module.exports = { evaluate, where };
