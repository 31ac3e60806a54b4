// What all tests can use. The driver provides assert, sleep, e2b, Sandbox and version.

/** Waits until the check gives something true, and returns that. */
export async function until(check) {
  for (const deadline = Date.now() + 40_000; ; await sleep(15)) {
    const value = await check();
    if (value) return value;
    assert.ok(Date.now() < deadline, `it never came true: ${check}`);
  }
}

/** Expects one of the SDK's own errors. */
export async function fails(promise, type, message = /./) {
  const error = await promise.then((value) => assert.fail(`no ${type}, but ${JSON.stringify(value)?.slice(0, 300)}`), (error) => error);
  assert.ok(error instanceof e2b[type], `no ${type}, but ${error.stack}`);
  assert.match(error.message, message);
  return error;
}

/** Gives the value of a cell that must succeed. */
export async function value(sandbox, code, options) {
  const execution = await sandbox.runCode(code, options);
  assert.equal(execution.error, undefined);
  return execution.text;
}

/** Gives what a command that must succeed prints. */
export async function sh(sandbox, command, options) {
  return (await sandbox.commands.run(command, options)).stdout;
}

export async function listed(options) {
  const ids = [];
  for (const pages = Sandbox.list(options); pages.hasNext; ) ids.push(...(await pages.nextItems()).map((info) => info.sandboxId));
  return ids;
}

export async function killAll() {
  for (const id of await listed()) await Sandbox.kill(id);
}

/** Sends a request to a sandbox as the SDKs would, with the given tokens. */
export function call(id, route, headers, body) {
  const [method, path] = route.split(" ");
  headers = { "E2b-Sandbox-Id": id, "Content-Type": "application/json", ...headers };
  return fetch(process.env.E2B_SANDBOX_URL + path, { method, headers, body: body && JSON.stringify(body) });
}

export const bytes = (text) => new TextEncoder().encode(text);
export const isNewest = () => version === "2.62.1";
