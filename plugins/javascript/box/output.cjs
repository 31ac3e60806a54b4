// Returns the value of the last expression of a program or a cell.
"use strict";

const { EventEmitter } = require("node:events");
const { mkdirSync, rmSync, writeFileSync } = require("node:fs");
const path = require("node:path");
const { inspect, types } = require("node:util");

// The code may replace any global.
const { JSON: { stringify }, Object, process } = globalThis;

const OUTPUTS = path.resolve(__dirname, "../../outputs");
const RESULT = path.join(OUTPUTS, "0001-result.txt");

/**
 * Calls such as setTimeout() and server.listen() return an object that means nothing to a reader.
 * @param {unknown} value
 */
function isHandle(value) {
  return value instanceof EventEmitter || (typeof value === "object" && value !== null && "hasRef" in value);
}

/**
 * @param {unknown} value
 * @param {boolean} fromCall
 * @returns {string | undefined} the text, if it could not be saved
 */
function save(value, fromCall) {
  if (value === undefined || (fromCall && isHandle(value))) return undefined;
  const text = inspect(value);
  try {
    mkdirSync(OUTPUTS, { recursive: true });
    writeFileSync(RESULT, text);
    return undefined;
  } catch {
    rmSync(RESULT, { force: true });
    return text;
  }
}

/**
 * Returns a cell's error as data.
 * @param {{name: string, value: string, traceback: string}} error
 * @returns {boolean} false if the error must be printed instead
 */
function saveError(error) {
  try {
    mkdirSync(OUTPUTS, { recursive: true });
    writeFileSync(path.join(OUTPUTS, "error.json"), stringify(error));
    return true;
  } catch {
    return false;
  }
}

/**
 * Defines what lastvalue.go assigns a program's last expression to.
 * @param {boolean} wanted false in the processes and threads that the program starts
 */
function receive(wanted) {
  /** @type {(fromCall: boolean) => (value: unknown) => void} */
  const setter = (fromCall) => (value) => {
    if (!wanted) return;
    /** @param {unknown} settled */
    const keep = (settled) => {
      try {
        save(settled, fromCall);
      } catch {
        // A value that can't be shown must not fail a program that never asked to show it.
      }
    };
    // An earlier handler would hide a rejection from Node.js.
    if (types.isPromise(value)) process.once("beforeExit", () => void value.then(keep, () => {}));
    else keep(value);
  };
  const receiver = Object.defineProperties({}, { value: { set: setter(false) }, result: { set: setter(true) } });
  Object.defineProperty(globalThis, "__last", { value: receiver, configurable: true });
}

module.exports = { save, saveError, receive };
