// Keeps the variables that cells declare.
//
// Most are properties of the global object. A name that Node.js or a library expects there, such as process, is kept apart,
// as a program's own variable would be. Each cell that mentions it has a copy, and the copies are made equal between
// top-level statements. A with statement would need no copies, but would slow every other global down many times.
"use strict";

// A cell may replace any global.
const { Map, Object, Reflect, Set, globalThis: global } = globalThis;

/**
 * @typedef {{get: () => unknown, set: (value: unknown) => void}} Copy
 * @type {Map<string, {value: unknown, copies: Copy[]}>}
 */
const apart = new Map();

// By the later names, libraries tell whether they are in a browser or a module loader.
const RESERVED = new Set([...Object.getOwnPropertyNames(global), "window", "document", "self", "navigator", "location", "define", "module", "exports"]);

/**
 * @param {string} name
 * @param {unknown} value
 */
function define(name, value) {
  const variable = apart.get(name);
  if (!variable) {
    Object.defineProperty(global, name, { value, configurable: true, enumerable: true, writable: true });
    return;
  }
  variable.value = value;
  for (const copy of variable.copies) copy.set(value);
}

/**
 * Makes a variable assignable, and keeps its value.
 * @param {string} name
 */
function declare(name) {
  if (!RESERVED.has(name)) {
    if (!Object.getOwnPropertyDescriptor(global, name)?.writable) define(name, Reflect.get(global, name));
  } else if (!apart.has(name)) {
    apart.set(name, { value: Reflect.get(global, name), copies: [] });
  }
}

/**
 * Makes a variable of a cell's function stand for the session's.
 * @param {string} name
 * @param {Copy["get"]} get
 * @param {Copy["set"]} set
 */
function expose(name, get, set) {
  declare(name);
  const variable = apart.get(name);
  set(variable ? variable.value : Reflect.get(global, name));
  if (variable) variable.copies.push({ get, set });
  else Object.defineProperty(global, name, { get, set, configurable: true, enumerable: true });
}

/** Passes on each assignment to a copy. */
function synchronize() {
  for (const [name, { value, copies }] of apart) {
    const changed = copies.findLast((copy) => !Object.is(copy.get(), value));
    if (changed) define(name, changed.get());
  }
}

/**
 * Gives a statement that declares the copies that a cell needs, and passes each to the function named by `expose`.
 * @param {string} code
 * @param {string} expose
 */
function copiesFor(code, expose) {
  let statement = "";
  for (const name of apart.keys()) {
    if (code.includes(name)) statement += `var ${name}; ${expose}("${name}", () => ${name}, (__value) => ${name} = __value);`;
  }
  return statement;
}

module.exports = { declare, define, expose, synchronize, copiesFor };
