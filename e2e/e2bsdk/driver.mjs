// Evaluates one request for each line of stdin, and answers it on stdout.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { networkInterfaces } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { inspect } from "node:util";

/** Ends a request that is stuck. */
const limitMs = 5 * 60_000;

assert.deepEqual(Object.keys(networkInterfaces()), ["lo"], "the SDKs may run only where there is nothing but loopback");

/**
 * Makes one pair of the SDKs global: `e2b` is the base package, and `Sandbox` is the interpreter's class.
 * @param {string} version
 */
function use(version) {
  const load = createRequire(join(process.argv[1], version, "package.json"));
  const e2b = load("e2b");
  const { Sandbox } = load("@e2b/code-interpreter");
  assert.equal(load("e2b/package.json").version, version);
  assert.ok(Sandbox.prototype instanceof e2b.Sandbox, "the interpreter has loaded another version of e2b");
  Object.assign(globalThis, { e2b, Sandbox, version });
}

/**
 * Sets the three variables.
 * @param {string} url
 * @param {string} key
 */
function configure(url, key) {
  Object.assign(process.env, { E2B_API_URL: url, E2B_SANDBOX_URL: url, E2B_API_KEY: key });
}

Object.assign(globalThis, { assert, sleep, use, configure });

for await (const line of createInterface({ input: process.stdin })) {
  const { body, args } = JSON.parse(line);
  const stuck = sleep(limitMs, undefined, { ref: false }).then(() => assert.fail("it is stuck"));
  stuck.catch(() => {});
  try {
    const value = await Promise.race([(0, eval)(`(async (args) => {${body}\n})`)(args), stuck]);
    console.log(JSON.stringify({ value }));
  } catch (error) {
    console.log(JSON.stringify({ error: inspect(error) }));
  }
}
process.exit();
