const secondsLeft = (info) => (info.endAt - Date.now()) / 1000;

export async function createDescribeAndKill() {
  const metadata = { "a key": "é & = %20 +" };
  const sandbox = await e2b.Sandbox.create({ metadata, envs: { GREETING: "hello" }, allowInternetAccess: true });
  const id = sandbox.sandboxId;
  const info = await sandbox.getInfo();
  assert.deepEqual(
    [info.sandboxId, info.templateId, info.state, info.metadata, info.memoryMB, info.allowInternetAccess],
    [id, "base", "running", metadata, 512, false],
  );
  assert.equal(Math.round((info.endAt - info.startedAt) / 100_000), 3);
  assert.deepEqual(await Sandbox.getInfo(id), info);
  assert.deepEqual(await Sandbox.getFullInfo(id), info);

  await sandbox.setTimeout(2_000_000);
  assert.equal(Math.ceil(secondsLeft(await sandbox.getInfo()) / 100), 20);
  await Sandbox.setTimeout(id, 1_000_000);
  const again = await Sandbox.connect(id);
  assert.equal(Math.ceil(secondsLeft(await again.getInfo()) / 100), 10, "connecting never shortens the timeout");
  assert.equal(await sh(again, "echo $GREETING"), "hello\n");

  const running = await sandbox.commands.run("sleep 100", { background: true });
  assert.equal(await sandbox.isRunning(), true);
  await sandbox.kill();
  await assert.rejects(running.wait(), /was not found/);
  assert.equal(await sandbox.isRunning(), false);
  assert.equal(await Sandbox.kill(id), false);
  await fails(Sandbox.getInfo(id), "SandboxNotFoundError");
  await fails(Sandbox.connect(id), "SandboxNotFoundError");
  await fails(sandbox.setTimeout(1000), "SandboxNotFoundError");
  const gone = isNewest() ? "SandboxNotRunningError" : "TimeoutError";
  await fails(sandbox.files.read("x"), gone, /was not found/);
  await fails(sandbox.files.exists("x"), gone, /was not found/);
  await fails(again.runCode("1"), "TimeoutError", /was not found/);
}

export async function listPauseAndTimeOut(shared) {
  const tag = "a b&c=%/é";
  const first = await Sandbox.create("second", { metadata: { [tag]: tag, n: "1" }, lifecycle: { onTimeout: "pause" } });
  const second = await Sandbox.create({ metadata: { [tag]: tag, n: "2" } });
  const [a, b, c] = [shared, first, second].map((sandbox) => sandbox.sandboxId);
  assert.equal((await first.getInfo()).templateId, "second");
  assert.deepEqual(await listed({ limit: 1 }), [c, b, a]);
  assert.equal((await Sandbox.list({ limit: 2 }).nextItems()).length, 2);
  assert.deepEqual(await listed({ query: { metadata: { [tag]: tag } } }), [c, b]);
  assert.deepEqual(await listed({ query: { metadata: { [tag]: tag, n: "1" } } }), [b]);
  assert.deepEqual(await listed({ query: { metadata: { n: "" } } }), []);
  if (isNewest()) {
    assert.deepEqual(await listed({ limit: 2, order: "asc" }), [a, b, c]);
    assert.deepEqual(await listed({ query: { template: "code-interpreter-v1" } }), [c, a]);
    assert.deepEqual(await listed({ query: { startedAfter: (await first.getInfo()).startedAt } }), [c, b]);
  }

  await first.runCode("kept = 42");
  const waiting = await first.commands.run("cat", { background: true, stdin: true });
  await waiting.disconnect();
  assert.equal(await first.pause(), true);
  for (const again of [first.betaPause(), Sandbox.pause(b), Sandbox.betaPause(b)]) assert.equal(await again, false);
  assert.equal(await first.isRunning(), false);
  await fails(first.commands.list(), "TimeoutError", /paused: connect to it/);
  await fails(first.runCode("1"), "TimeoutError", /paused: connect to it/);
  assert.deepEqual(await listed({ query: { state: ["paused"] } }), [b]);
  assert.deepEqual(await listed({ query: { state: ["running"] } }), [c, a]);
  assert.deepEqual(await listed({ query: { state: ["running", "paused"] } }), [c, b, a]);
  await first.connect();
  assert.equal(await value(first, "kept"), "42");
  assert.deepEqual((await first.commands.list()).map((process) => process.pid), [waiting.pid]);

  // The first page's sandbox ends before the next page is read.
  const pages = Sandbox.list({ limit: 1 });
  await pages.nextItems();
  await Promise.all([first.setTimeout(1), second.setTimeout(1)]);
  await fails(second.runCode("import time; time.sleep(100)"), "TimeoutError", /killed|was not found/);
  await until(async () => (await first.getInfo()).state === "paused" && !(await listed()).includes(c));
  assert.equal((await pages.nextItems())[0].sandboxId, b);
  assert.equal(await Sandbox.kill(b), true);
}
