export async function cells(sandbox) {
  const context = await sandbox.createCodeContext();
  const run = (code, options) => sandbox.runCode(code, { context, ...options });
  const first = await run("import sys\nx = 6\nprint('out', x)\nprint('err', file=sys.stderr)\nx * 7");
  assert.deepEqual([first.text, first.logs, first.error, first.executionCount], ["42", { stdout: ["out 6\n"], stderr: ["err\n"] }, undefined, 1]);
  const second = await run("'a string'");
  assert.deepEqual([second.text, second.executionCount], ["a string", 2]);
  assert.deepEqual((await run("x = 7")).results, []);

  const errors = [];
  const failed = await run("def f(): raise ValueError('no good')\nf()", { onError: (error) => errors.push(error) });
  assert.deepEqual([failed.error.name, failed.error.value, failed.logs.stderr, errors], ["ValueError", "no good", [], [failed.error]]);
  assert.match(failed.error.traceback, /in f\n[^]*ValueError: no good/);
  assert.equal((await run("1 +")).error.name, "SyntaxError");

  assert.equal((await run("!echo $PWD $HOME $(whoami) $SHARED")).logs.stdout.join(""), "/home/user /home/user user for all\n");
  assert.equal(await value(sandbox, "import os; os.environ['SHARED']", { context, envs: { SHARED: "once" } }), "once");
  assert.equal(await value(sandbox, "os.environ['SHARED']", { context }), "for all");
  assert.equal((await run("print('é€😀' * 40_000)")).logs.stdout.join(""), "é€😀".repeat(40_000) + "\n");
  assert.equal((await run("n = os.write(1, b'a\\xff\\xe2\\x82')")).logs.stdout.join("").replace(/\ufffd+/, "?"), "a?");

  const results = [];
  const rich = await run(
    `class Shown:
    def _repr_html_(self): return '<b>é</b>'
    def _repr_markdown_(self): return '**é**'
    def _repr_latex_(self): return '$x$'
    def _repr_json_(self): return {'a': [1]}
display(Shown())
x`,
    { onResult: (result) => results.push(result) },
  );
  const [shown] = results;
  assert.deepEqual([shown.html, shown.markdown, shown.latex, shown.json, shown.isMainResult], ["<b>é</b>", "**é**", "$x$", { a: [1] }, false]);
  assert.deepEqual([results.length, rich.text], [2, "7"]);
  await sandbox.removeCodeContext(context);
}

export async function anIndentedCellRuns(sandbox) {
  const code = `
# The first statement sets the margin.
    def twice(n):
        return 2 * n

    text = """a
b"""
    !true
    twice(len(text))
  `;
  for (const cell of [code, code.replaceAll("\n", "\r\n"), code.replaceAll("    ", "\t")]) assert.equal(await value(sandbox, cell), "6");
  assert.equal(await value(sandbox, "  # A comment does not.\nif True:\n  n = 1\nn"), "1");
  assert.equal(await value(sandbox, "  `a\n  b`.length", { language: "js" }), "5");
}

export async function listsAndDictsComeAsJSON(sandbox) {
  const shown = async (code) => (await sandbox.runCode(code)).results.map(({ json, text }) => [json, text.slice(0, 8)]);
  assert.deepEqual(await shown("import datetime\n{'é': (1, float('nan')), 2: datetime.date(2024, 1, 31)}"), [[{ é: [1, null], 2: "2024-01-31" }, "{'é': (1"]]);
  assert.deepEqual(await shown("import collections\ndisplay([])\ncollections.Counter('aa')"), [[[], "[]"], [{ a: 2 }, "Counter("]]);
  const unfit = "loop = []; loop.append(loop); display(loop, [int], ['x' * 2**20], (1,))";
  assert.deepEqual(await shown(unfit), ["[[...]]", "[<class ", "['xxxxxx", "(1,)"].map((text) => [undefined, text]));
}

export async function aMissingPackageSaysWhereToAddIt(sandbox) {
  const { error, logs } = await sandbox.runCode("%pip install not-in-the-box");
  assert.match(logs.stderr.join(""), /can't add packages.*not-in-the-box/);
  assert.match(error.value, /not-in-the-box.*environment in config.toml/);
}

export async function outputComesWhileTheCellRuns(sandbox) {
  let write;
  // The cell ends only once the client has seen its output, and has run a command beside it.
  const onStdout = () => (write ??= sh(sandbox, "touch seen"));
  const code = "import os, time\nprint('ready')\nwhile not os.path.exists('seen'): time.sleep(0.01)\nos.remove('seen')\n'done'";
  assert.equal(await value(sandbox, code, { onStdout }), "done");
  await write;
}

export async function aClientThatGoesInterruptsItsCell(sandbox) {
  await value(sandbox, "import time; before = 1");
  await fails(sandbox.runCode("time.sleep(1000); before = 2", { timeoutMs: 200 }), "TimeoutError", /Execution timed out/);
  assert.equal(await value(sandbox, "before"), "1");
}

export async function contexts(sandbox) {
  const context = await sandbox.createCodeContext({ language: "python", cwd: "/home/user/own" });
  assert.deepEqual(context, { id: context.id, language: "python", cwd: "/home/user/own" });
  assert.deepEqual((await sandbox.listCodeContexts()).filter(({ id }) => id === context.id), [context]);
  assert.equal(await value(sandbox, "import os; own = 1; os.getcwd()", { context }), context.cwd);
  assert.equal((await sandbox.runCode("own")).error.name, "NameError");
  await sandbox.restartCodeContext(context);
  assert.equal((await sandbox.runCode("own", { context })).error.name, "NameError");
  await sandbox.removeCodeContext(context.id);
  assert.deepEqual((await sandbox.listCodeContexts()).filter(({ id }) => id === context.id), []);
  await fails(sandbox.runCode("1", { context }), "NotFoundError", /no context/);
  await fails(sandbox.restartCodeContext(context), "NotFoundError", /no context/);
  await fails(sandbox.createCodeContext({ language: "cobol" }), "NotFoundError", /cobol/);
  assert.match((await sandbox.runCode("1", { language: "r" })).error.value, /"r"/);
}

export async function otherLanguages(sandbox) {
  const js = await sandbox.runCode("const n = await Promise.resolve(6); console.log(process.env.SHARED, process.cwd())", { language: "javascript" });
  assert.equal(js.logs.stdout.join(""), "for all /home/user\n");
  assert.equal(await value(sandbox, "n * 7", { language: "js" }), "42");
  const { error } = await sandbox.runCode("throw new TypeError('no good')", { language: "js" });
  assert.deepEqual([error.name, error.value], ["TypeError", "no good"]);

  await value(sandbox, "const m: number = 6", { language: "ts" });
  assert.equal(await value(sandbox, "m * 7", { language: "typescript" }), "42");

  await value(sandbox, "kept=42; cd /tmp", { language: "bash" });
  assert.equal((await sandbox.runCode("echo $kept $PWD", { language: "bash" })).logs.stdout.join(""), "42 /tmp\n");
  assert.ok((await sandbox.runCode("false", { language: "bash" })).error);
}
