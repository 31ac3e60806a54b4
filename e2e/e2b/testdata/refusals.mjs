export async function missingFeaturesAreRefused(sandbox) {
  const id = sandbox.sandboxId;
  const before = await listed();
  const refusals = {
    "snapshots or forks": [
      () => sandbox.createSnapshot(), () => Sandbox.createSnapshot(id), () => sandbox.fork(), () => Sandbox.fork(id),
      () => sandbox.listSnapshots().nextItems(), () => Sandbox.listSnapshots().nextItems(),
    ],
    "building or managing templates": [() => Sandbox.deleteSnapshot("x"), () => e2b.Template.build(e2b.Template().fromBaseImage(), "x")],
    metrics: [() => sandbox.getMetrics(), () => Sandbox.getMetrics(id)],
    "network rules": [
      () => sandbox.updateNetwork({ allowInternetAccess: false }), () => Sandbox.updateNetwork(id, {}),
      () => Sandbox.create({ network: { denyOut: ["192.0.2.1"] } }), () => Sandbox.create({ network: { allowOut: ["example.test"] } }),
    ],
    "public ports": [() => Sandbox.create({ network: { maskRequestHost: "example.test" } })],
    root: [
      () => sandbox.commands.run("id", { user: "root" }), () => sandbox.pty.create({ cols: 80, rows: 24, user: "root", onData() {} }),
      () => sandbox.files.read("x", { user: "root" }), () => sandbox.files.write("x", "x", { user: "root" }),
      () => sandbox.files.list("/", { user: "root" }), () => sandbox.getMcpToken(),
    ],
    volumes: [() => e2b.Volume.create("x"), () => Sandbox.create({ volumeMounts: { "/x": "x" } })],
    "the MCP gateway": [() => Sandbox.create({ mcp: {} })],
    "automatic resumption": [() => Sandbox.create({ lifecycle: { onTimeout: "pause", autoResume: true } })],
    "dropping a paused sandbox's processes": [() => sandbox.pause({ keepMemory: false })],
  };
  for (const [feature, calls] of Object.entries(refusals)) {
    for (const call of calls) await assert.rejects(call, new RegExp(`does not offer ${feature}.*: \\w`), `${call}`);
  }
  await fails(sandbox.files.write("x", "x", { metadata: { a: "b" } }), "TemplateError");
  await fails(Sandbox.create("unknown"), "SandboxError", /400.*"unknown".*second/);
  await fails(Sandbox.create({ timeoutMs: 2e12 }), "SandboxError", /400.*awake.max_timeout/);
  assert.deepEqual(await listed(), before);

  assert.equal(sandbox.getHost(3000), `3000-${id}.no-public-ports.invalid`);
  assert.match(sandbox.getMcpUrl(), /\.invalid\/mcp$/);
  assert.match((await (await call(id, "GET /", { "E2b-Sandbox-Port": "3000" })).json()).message, /does not offer public ports/);
}
