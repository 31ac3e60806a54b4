// Runs the cases on one pair of the SDKs, and notes which of their methods the cases call.
import * as code from "./code.mjs";
import * as commands from "./commands.mjs";
import * as files from "./files.mjs";
import * as lifecycle from "./lifecycle.mjs";
import * as refusals from "./refusals.mjs";

const cases = { ...lifecycle, ...code, ...files, ...commands, ...refusals };

// The SDKs declare these as private or protected.
const internal = new Set([
  "constructor", "createSandbox", "forkSandbox", "connectSandbox", "resolveOpts", "resolveApiOpts", "fileUrl",
  "handleRequestError", "getJupyterRequestUrl", "start", "createHandle",
]);

let sandbox, uncalled;

function follow(label, first) {
  for (let owner = first; owner !== Object.prototype && owner !== Function.prototype; owner = Object.getPrototypeOf(owner)) {
    for (const [name, { value: method }] of Object.entries(Object.getOwnPropertyDescriptors(owner))) {
      if (typeof method !== "function" || internal.has(name)) continue;
      uncalled.add(`${label}.${name}`);
      owner[name] = function (...args) {
        // A call from within the SDK does not count.
        if (new Error().stack.split("\n")[2].includes("/testdata/")) uncalled.delete(`${label}.${name}`);
        return method.apply(this, args);
      };
    }
  }
}

/** Makes the sandbox that the cases share, and gives their names. */
export async function begin() {
  sandbox = await Sandbox.create({ envs: { SHARED: "for all" }, timeoutMs: 3_600_000 });
  uncalled = new Set();
  follow("Sandbox", Sandbox);
  for (const [label, object] of Object.entries({ sandbox, files: sandbox.files, commands: sandbox.commands, pty: sandbox.pty })) {
    follow(label, Object.getPrototypeOf(object));
  }
  assert.ok(uncalled.size > 55, "the SDK's methods were not found");
  return Object.keys(cases);
}

export const run = (name) => cases[name](sandbox);

export const checkCoverage = () => assert.deepEqual([...uncalled], [], "no case calls these methods");

/** This is apart from the cases because the libraries take seconds to load. */
export async function chartsAndTables() {
  const own = await Sandbox.create();
  const table = await own.runCode("import pandas as pd\npd.DataFrame({'a': [1, 2], 'b': ['x', None], 'c': [0.5, float('nan')]})", { timeoutMs: 0 });
  assert.equal(table.results.length, 1);
  assert.deepEqual(table.results[0].data, { a: [1, 2], b: ["x", null], c: [0.5, null] });
  assert.match(table.results[0].html, /<table/);
  assert.match(table.text, /a +b +c/);
  const summary = await own.runCode("import numpy as np\n{'sum': np.int64(3), 'all': np.array([0.5, np.inf])}");
  assert.deepEqual(summary.results[0].json, { sum: 3, all: [0.5, null] });

  const chart = await own.runCode("import matplotlib.pyplot as plt\nplt.plot([1, 2])\nplt.show()", { timeoutMs: 0 });
  assert.deepEqual(chart.results.map((result) => result.isMainResult), [false]);
  assert.equal(Buffer.from(chart.results[0].png, "base64").toString("latin1", 1, 4), "PNG");
  await own.kill();
}
