// Runs first in the processes and threads that an adapted program starts.
"use strict";

const { isMainThread, parentPort } = require("node:worker_threads");

// The thread that runs the loader's hooks has no port, and must not register them again.
if (isMainThread || parentPort) require("./loader.cjs").adapt(false);
