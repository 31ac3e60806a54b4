"use strict";

/** The npm that came with this Node.js. Run as a program, this file says if there is none. */
const npm = ["../../lib/node_modules/npm/bin/npm-cli.js", "../npm"]
  .map((place) => require("node:path").resolve(process.execPath, place))
  .find((file) => require("node:fs").existsSync(file));
const NO_NPM = `${process.execPath} has no npm beside it: install npm, or pick a Node.js that comes with it`;

if (require.main === module && !npm) console.log(NO_NPM);
module.exports = { npm, NO_NPM };
