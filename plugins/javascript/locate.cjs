// Prints the real Node.js, behind any shim, then what it needs.
"use strict";

const fs = require("node:fs");
const path = require("node:path");

const prefix = path.resolve(process.execPath, "../..");
console.log(process.execPath);
// npm, which installs packages.
console.log(path.join(prefix, "lib/node_modules/npm"));
for (const command of ["bin/npm", "bin/npx"]) console.log(path.join(prefix, command));
// Official builds are one file. Conda's load libraries and certificates from their prefix.
if (fs.existsSync(path.join(prefix, "conda-meta"))) {
  console.log(path.join(prefix, "lib"));
  console.log(path.join(prefix, "ssl"));
}
// Builds such as Homebrew's keep shared libraries outside the system's folders.
const report = /** @type {{sharedObjects: string[]}} */ (process.report.getReport());
for (const library of report.sharedObjects) {
  if (path.isAbsolute(library) && !/^\/(usr\/)?lib(64)?\//.test(library)) console.log(path.normalize(library));
}
