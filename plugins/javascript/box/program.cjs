// What the plan says about the program's files, for both of Node.js's module loaders.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

/**
 * These mirror the types in plan.go.
 * @typedef {{module: boolean, typed?: boolean, borrowed?: string[], imported?: string, required?: string}} Unit
 * @typedef {{entry: string, units: Record<string, Unit>, imports: boolean, threads: boolean, lastValue?: boolean}} Manifest
 * @typedef {{entry: string, units: Map<string, Unit>, imports: boolean, threads: boolean, lastValue?: boolean}} Program
 */

// A cell may replace any global.
const { JSON, Map, Object } = globalThis;

/**
 * In an awake session, it is a link to the context's folder.
 * @param {string} name
 */
function workFolder(name) {
  return process.env.SANDBOX_AWAKE ? require("node:fs").realpathSync(name) : name;
}

const WORK = workFolder(path.resolve(__dirname, "../../work"));
const MANIFEST = path.join(__dirname, "manifest.json");
const EXTENSIONS = [".js", ".ts", ".mjs", ".mts", ".cjs", ".cts"];

/** @type {Program | undefined} */
let loaded;

/** The manifest, with absolute paths. */
function program() {
  if (!loaded) {
    /** @type {Manifest} */
    const manifest = JSON.parse(fs.readFileSync(MANIFEST, "utf8"));
    const units = new Map(Object.entries(manifest.units).map(([name, unit]) => [path.join(WORK, name), unit]));
    loaded = { ...manifest, entry: path.join(WORK, manifest.entry), units };
  }
  return loaded;
}

/**
 * In a session there is no manifest: each cell brings the sources that were sent with it.
 * @param {Record<string, Unit>} units
 */
function remember(units) {
  loaded ??= { entry: "", units: new Map(), imports: false, threads: false };
  for (const [name, unit] of Object.entries(units)) loaded.units.set(path.join(WORK, name), unit);
}

/**
 * Writes a manifest of a session's sources, for the threads and processes that a cell starts.
 * @param {string} entry
 */
function share(entry) {
  const units = Object.fromEntries([...program().units].map(([file, unit]) => [path.relative(WORK, file), unit]));
  fs.writeFileSync(MANIFEST, JSON.stringify({ entry: path.relative(WORK, entry), units, imports: true, threads: true }));
}

/**
 * Finds the source that a path means to TypeScript or a bundler: ./a or ./a.js for a.ts, ./lib for lib/index.js.
 * @param {string} wanted
 */
function findSource(wanted) {
  const candidates = [
    wanted,
    wanted.replace(/\.([cm]?)js$/, ".$1ts"),
    ...EXTENSIONS.map((extension) => wanted + extension),
    ...EXTENSIONS.map((extension) => path.join(wanted, `index${extension}`)),
  ];
  return candidates.find((candidate) => program().units.has(candidate));
}

module.exports = { WORK, program, remember, share, findSource };
