// Loads the modules that $SANDBOX_PRELOAD lists, before the code is known.
"use strict";

const fs = require("node:fs");
const { createRequire } = require("node:module");
const path = require("node:path");
const { pathToFileURL } = require("node:url");
const { WORK } = require("./program.cjs");

/** @type {Map<string, number | undefined>} */
const helpers = new Map();

/** @param {string} file */
function changedAt(file) {
  return fs.statSync(file, { throwIfNoEntry: false })?.ctimeMs;
}

/** A package may have a build for each loader, and the program may use either. */
async function load() {
  const names = process.env.SANDBOX_PRELOAD?.split(",") ?? [];
  delete process.env.SANDBOX_PRELOAD;
  const requireFromWork = createRequire(WORK + path.sep);
  for (const name of names) {
    const helper = ["", ".js", ".cjs", ".mjs"]
      .map((extension) => path.join(WORK, name + extension))
      .find((file) => fs.statSync(file, { throwIfNoEntry: false })?.isFile());
    // Code that imports a missing or broken module meets the error itself.
    if (!helper || helper.endsWith(".mjs")) await import(helper ? pathToFileURL(helper).href : name).catch(() => {});
    await Promise.resolve(helper ?? name).then(requireFromWork).catch(() => {});
  }
  for (const file of Object.keys(require.cache)) {
    if (file.startsWith(WORK + path.sep)) helpers.set(file, changedAt(file));
  }
}

/** Forgets the helper modules that a file of the request has replaced. Node.js can't forget an ES module. */
function dropReplacedHelpers() {
  for (const [file, changed] of helpers) {
    if (changedAt(file) !== changed) delete require.cache[file];
  }
}

module.exports = { load, dropReplacedHelpers };
