// Hooks for the ES module loader. They serve both module.registerHooks and the older, asynchronous module.register.
"use strict";

const fs = require("node:fs");
const path = require("node:path");
const { fileURLToPath, pathToFileURL } = require("node:url");
const { program, findSource } = require("./program.cjs");

/** @typedef {{conditions?: Iterable<string>, parentURL?: string}} Context */

const ENTRY = path.join(__dirname, "entry.mjs");

/** @param {Context} context */
function isRequire(context) {
  return [...(context.conditions ?? [])].includes("require");
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function rethrowWithoutOwnFrames(error) {
  if (error instanceof Error) {
    error.stack = error.stack?.split("\n").filter((line) => !line.includes(__dirname)).join("\n");
  }
  throw error; // node-do-not-add-exception-line: this marker keeps Node.js from quoting the line.
}

/**
 * @template {Context} C
 * @template R
 * @param {string} specifier
 * @param {C} context
 * @param {(specifier: string, context: C) => R} next
 */
function resolve(specifier, context, next) {
  if (specifier === pathToFileURL(ENTRY).href) {
    specifier = pathToFileURL(program().entry).href;
  } else if (!isRequire(context) && /^\.\.?(\/|$)/.test(specifier) && context.parentURL?.startsWith("file:")) {
    const url = new URL(specifier, context.parentURL);
    const found = findSource(fileURLToPath(url));
    if (found) specifier = pathToFileURL(found).href + url.search + url.hash;
  }
  try {
    const result = next(specifier, context);
    return result instanceof Promise ? /** @type {R} */ (result.catch(rethrowWithoutOwnFrames)) : result;
  } catch (error) {
    return rethrowWithoutOwnFrames(error);
  }
}

/**
 * @template {Context} C
 * @template R
 * @param {string} url
 * @param {C} context
 * @param {(url: string, context: C) => R} next
 */
function load(url, context, next) {
  const file = url.startsWith("file:") && !isRequire(context) ? fileURLToPath(url) : "";
  const unit = program().units.get(file);
  if (!unit || (!unit.module && unit.required === undefined)) return next(url, context);
  if (!unit.module) return next(url, { ...context, format: "commonjs" });

  let source = unit.imported ?? fs.readFileSync(file, "utf8");
  if (unit.borrowed && file !== program().entry) {
    // An import is hoisted, so it can stand last and move no line.
    const from = new URL(`commonjs.mjs?for=${encodeURIComponent(url)}`, pathToFileURL(__filename));
    source += `\nimport { ${unit.borrowed.join()} } from ${JSON.stringify(from)};`;
  }
  return { format: "module", source, shortCircuit: true };
}

module.exports = { resolve, load, rethrowWithoutOwnFrames, ENTRY };
