export async function foreground(sandbox) {
  const { commands } = sandbox;
  let out = "", err = "";
  const result = await commands.run("echo $PWD $SHARED $OWN $USER; echo é >&2; cat", {
    cwd: "/usr", envs: { OWN: "mine" }, user: "user", onStdout: (text) => (out += text), onStderr: (text) => (err += text),
  });
  assert.deepEqual([result.exitCode, result.stdout, result.stderr, out, err], [0, "/usr for all mine user\n", "é\n", result.stdout, result.stderr]);
  const failed = await fails(commands.run("echo why >&2; exit 3", { timeoutMs: 0 }), "CommandExitError", /exit status 3/);
  assert.deepEqual([failed.exitCode, failed.stderr], [3, "why\n"]);
  assert.equal((await sh(sandbox, "head -c 2000000 /dev/zero")).length, 2_000_000);
  await fails(commands.run("true", { cwd: "missing" }), "InvalidArgumentError", /missing/);
  await sh(sandbox, "mkdir -m 0 /tmp/closed");
  for (const cwd of ["/etc/passwd", "/tmp/closed"]) await fails(commands.run("true", { cwd }), "InvalidArgumentError", RegExp(`folder "${cwd}"`));

  // Neither can end without the other.
  await sh(sandbox, "mkfifo /tmp/pipe");
  assert.deepEqual(await Promise.all([sh(sandbox, "cat /tmp/pipe"), sh(sandbox, "echo both >/tmp/pipe")]), ["both\n", ""]);
}

export async function aTimeoutKillsTheCommand({ commands }) {
  await fails(commands.run("sleep 1000", { timeoutMs: 300 }), "TimeoutError", /timeoutMs/);
  await until(async () => !(await commands.list()).some(({ args }) => args.includes("sleep 1000")));
}

export async function background({ commands }) {
  const cat = await commands.run("cat", { background: true, stdin: true, envs: { A: "1" }, cwd: "/tmp" });
  const [listing] = (await commands.list()).filter(({ pid }) => pid === cat.pid);
  assert.deepEqual(listing, { pid: cat.pid, cmd: "/bin/bash", args: ["-l", "-c", "cat"], envs: { A: "1" }, cwd: "/tmp" });
  await commands.sendStdin(cat.pid, "one\n");
  await until(() => cat.stdout === "one\n");
  await cat.disconnect();

  const again = await commands.connect(cat.pid);
  if (commands.streamInput) {
    const input = commands.streamInput(cat.pid);
    await input.send("t");
    await until(() => again.stdout === "t");
    await input.send(bytes("wo\n"));
    await input.close();
  } else {
    await commands.sendStdin(cat.pid, "two\n");
  }
  await commands.closeStdin(cat.pid);
  assert.equal((await again.wait()).stdout, "two\n");

  const sleeper = await commands.run("sleep 1000", { background: true });
  await fails(commands.sendStdin(sleeper.pid, "x"), "SandboxError", /stdin/);
  assert.equal(await commands.kill(sleeper.pid), true);
  assert.equal((await fails(sleeper.wait(), "CommandExitError", /signal: killed/)).exitCode, -1);
  assert.equal(await commands.kill(sleeper.pid), false);
  await fails(commands.connect(sleeper.pid), "NotFoundError");
  if (commands.streamInput) {
    const input = commands.streamInput(sleeper.pid);
    await fails(until(() => input.send("x")), "NotFoundError");
  }
}

export async function aServerAnswersLaterCommands(sandbox) {
  const code = "import socket\ns = socket.create_server(('127.0.0.1', 8000)); open('/tmp/up', 'w')\nfor _ in 1, 2: s.accept()[0].sendall(b'served')";
  await sandbox.files.write("server.py", code);
  await sh(sandbox, "nohup python3 server.py >/dev/null 2>&1 &");
  await until(() => sandbox.files.exists("/tmp/up"));
  assert.equal(await sh(sandbox, "cat </dev/tcp/127.0.0.1/8000"), "served");
  assert.equal(await value(sandbox, "import socket; socket.create_connection(('localhost', 8000)).recv(9).decode()"), "served");
}

export async function terminal({ pty }) {
  let screen = "";
  const onData = (data) => (screen += Buffer.from(data));
  const shell = await pty.create({ cols: 80, rows: 24, cwd: "/usr", envs: { OWN: "mine" }, onData });
  await pty.sendInput(shell.pid, bytes("echo $(stty size) $PWD $OWN $TERM\n"));
  await until(() => screen.includes("24 80 /usr mine xterm-256color\r\n"));
  await pty.sendInput(shell.pid, bytes("bash -c 'echo $((6 * 7)); sleep 1000'\n"));
  await until(() => screen.includes("42\r\n"));
  await pty.sendInput(shell.pid, bytes("\x03"));
  await until(() => /\^C[^]*\$ $/.test(screen));
  await shell.disconnect();

  const again = await pty.connect(shell.pid, { onData });
  await pty.resize(shell.pid, { cols: 100, rows: 30 });
  if (pty.streamInput) {
    const input = pty.streamInput(shell.pid);
    await input.send("stty size; exit 5\n");
    await input.close();
  } else {
    await pty.sendInput(shell.pid, bytes("stty size; exit 5\n"));
  }
  assert.equal((await fails(again.wait(), "CommandExitError")).exitCode, 5);
  assert.match(screen, /30 100\r\n/);

  const other = await pty.create({ cols: 80, rows: 24, onData });
  assert.equal(await pty.kill(other.pid), true);
  await fails(other.wait(), "CommandExitError", /killed/);
}
