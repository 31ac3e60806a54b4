package e2b

import (
	"os"
	"regexp"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAPausedSandboxKeepsItsFilesOverARestart(t *testing.T) {
	t.Parallel()
	a := startApp(t, newAccount(t, "native", rig.Ordinary()))
	a.do(t, `
		paused = await Sandbox.create({ metadata: { name: "paused" }, envs: { KEPT: "yes" } });
		automatic = await Sandbox.create({ lifecycle: { onTimeout: "pause" } });
		running = await Sandbox.create();
		await value(paused, "lost = 1");
		for (const sandbox of [paused, automatic]) await sandbox.files.write("deep/file", "kept");
		await paused.pause();`)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		require.NoError(t, a.server.Signal(signal))
		assert.Equal(t, signal == syscall.SIGKILL, a.server.Wait() != nil)
		a.serve(t)
		a.do(t, `
			assert.deepEqual(await listed(), [automatic.sandboxId, paused.sandboxId]);
			assert.deepEqual((await Sandbox.getInfo(paused.sandboxId)).metadata, { name: "paused" });
			for (const { sandboxId, envdAccessToken } of [automatic, paused]) {
				resumed = await Sandbox.connect(sandboxId);
				assert.deepEqual([await resumed.files.read("deep/file"), resumed.envdAccessToken], ["kept", envdAccessToken]);
			}
			assert.equal(await sh(resumed, "echo $KEPT"), "yes\n");
			assert.equal((await resumed.runCode("lost")).error.name, "NameError");
			for (const { sandboxId } of [automatic, paused]) await Sandbox.pause(sandboxId);`)
	}
	// The next start clears away what the killed server left.
	a.do(t, "await killAll()")
}

func TestBudgets(t *testing.T) {
	t.Parallel()
	account := newAccount(t, "native", rig.Ordinary())
	account.Configure(t, "[awake]\nmax = 2")
	a := startApp(t, account, "--concurrency", "1")
	other := a.AddToken(t, "other", "--format", "e2b")
	a.do(t, `
		const [first, second] = [await Sandbox.create(), await Sandbox.create()];
		await fails(Sandbox.create({ retries: 0 }), "RateLimitError", /awake.max/);
		// Commands that go on hold none of the server's slots.
		for (const sandbox of [first, second]) await sandbox.commands.run("sleep 1000", { background: true });
		const theirs = await Sandbox.create({ apiKey: args[0] });
		assert.equal(await sh(theirs, "echo served"), "served\n");
		await second.kill();
		await Sandbox.create();
		await killAll();
		await theirs.kill();`, other)

	a.Configure(t, "[awake]\nmemory = '64MiB'")
	a.do(t, `
		const made = [];
		await fails(until(async () => made.push(await Sandbox.create({ retries: 0 })) > 10), "RateLimitError", /awake.memory/);
		const theirs = await Sandbox.create({ apiKey: args[0] });
		await made[0].runCode("large = b'x' * 100_000_000").catch(() => {});
		await until(async () => !(await made[0].isRunning()));
		assert.equal(await theirs.isRunning(), true);`, other)
}

func TestAServerThatCannotServeSaysWhy(t *testing.T) {
	t.Parallel()
	broker := rig.NewNATS(t)
	broker.Start(t)
	a := startApp(t, newAccount(t, "native", rig.Ordinary()), "--nats", broker.URL)
	assert.Regexp(t, `warning: E2B's SDKs will be refused: .*without --nats`, a.server.Log())
	a.eachVersion(t, `await fails(Sandbox.create(), "SandboxError", /501.*without --nats/)`)

	a.do(t, "configure(...args)", a.Serve(t).URL, a.key)
	a.eachVersion(t, `await fails(Sandbox.create(), "SandboxError", /start it with --compat e2b/)`)
}

func TestTheManualsExample(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(rig.Checkout("docs", "e2b.md"))
	require.NoError(t, err)
	block := func(language string) string {
		return string(regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindSubmatch(page)[1])
	}
	account := newAccount(t, "native", rig.User{Name: "tester", UID: os.Getuid()})
	account.Setenv("PATH", account.Bin+":"+os.Getenv("PATH"))
	account.Write(t, account.Work+"/agent.mjs", block("js"))
	require.NoError(t, os.Symlink(rig.Checkout(".ci", "node_modules"), account.Work+"/node_modules"))
	// The page's own port is free, because the tests have a network to themselves.
	const waitForServer = `node() { until (: </dev/tcp/127.0.0.1/8080) 2>/dev/null; do kill -0 $!; sleep 0.05; done; command node "$@"; }`
	out := account.Exec(t, "", "bash", "-ec", "trap 'kill $!; wait' EXIT\n"+waitForServer+"\n"+block("sh"))
	require.Zero(t, out.ExitCode, out.Stderr)
	assert.Contains(t, out.Stdout, block("text"))
}
