// Keeps npm from starting any program. --ignore-scripts alone lets it run git, and prepare what git or a folder gave it.
"use strict";

Reflect.set(require("node:child_process").ChildProcess.prototype, "spawn", () => {
  throw new Error("a dependency is not in the registry, and nothing is built or cloned");
});
