// Gives a file to each cell that starts itself as a thread or a process, as in new Worker(__filename). The files exist only
// while a cell runs, so they are not saved with the session.
"use strict";

const { existsSync, readFileSync, rmSync, writeFileSync } = require("node:fs");
const { syncBuiltinESMExports } = require("node:module");
const { adaptChildren } = require("./loader.cjs");
const { share } = require("./program.cjs");

// This tells a file that a killed interpreter left behind from one of the user's.
const MARK = "\n// A copy of a cell, which sandbox removes after the call.\n";

/** @type {Map<string, string>} */
const sources = new Map();

/** @param {string} file */
function isOurs(file) {
  return existsSync(file) && readFileSync(file, "utf8").endsWith(MARK);
}

/**
 * @param {string} file
 * @param {string} source
 */
function add(file, source) {
  if (sources.size === 0) {
    adaptChildren(true);
    syncBuiltinESMExports();
  }
  sources.set(file, source);
  share(file);
}

function write() {
  for (const [file, source] of sources) {
    try {
      if (!existsSync(file) || isOurs(file)) writeFileSync(file, source + MARK);
    } catch {
      rmSync(file, { force: true }); // On a full disk, a cell must still be able to run and make room.
    }
  }
}

function remove() {
  for (const file of sources.keys()) if (isOurs(file)) rmSync(file);
}

module.exports = { add, write, remove };
