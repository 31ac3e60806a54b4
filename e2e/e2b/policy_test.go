package e2b

import (
	"net/http"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestStrictModesAndApprovals(t *testing.T) {
	t.Parallel()
	a := startApp(t, newAccount(t, "native", rig.Ordinary()))
	mode := func(name string) { require.Zero(t, a.CLI(t, "mode", name).ExitCode) }
	a.do(t, `
		id = (await Sandbox.create()).sandboxId;
		terminal = async (options) => (await Sandbox.connect(id)).pty.create({ cols: 80, rows: 24, onData() {}, ...options });
		early = await terminal({ timeoutMs: 0 });`)

	mode("code_only")
	a.eachVersion(t, `
		const sandbox = await Sandbox.connect(id);
		assert.equal(await value(sandbox, "1 + 1"), "2");
		assert.equal(await sh(sandbox, "echo allowed"), "allowed\n");
		const { error } = await sandbox.runCode("open('ran', 'w')\nimport subprocess");
		assert.equal(error.name, "PolicyError");
		assert.match(error.value, /subprocess.*code_only/);
		assert.equal(await value(sandbox, "  n = 2\n  n"), "2");
		assert.match((await sandbox.runCode("\n  import subprocess")).error.value, /Line 2.*subprocess.*code_only/);
		await fails(sandbox.commands.run("echo >ran; python3 -c 1"), "SandboxError", /permission_denied.*python3.*code_only/);
		await fails(sandbox.pty.sendInput(early.pid, bytes("echo >ran\n")), "SandboxError", /can't be inspected/);
		await fails(sandbox.files.write("helper.py", "import subprocess"), "SandboxError", /subprocess.*code_only/);
		assert.deepEqual(await sandbox.files.list("."), []);`)
	for _, start := range []string{"terminal()", `(await Sandbox.connect(id)).commands.run("cat", { stdin: true })`} {
		a.do(t, "waiting = "+start+", waiting.catch(() => {})")
		a.decide(t, "deny")
		a.do(t, `await fails(waiting, "SandboxError", /permission_denied.*said no/)`)
	}

	mode("restrictive")
	a.do(t, `
		sandbox = await Sandbox.connect(id);
		assert.match((await sandbox.runCode("open('/etc/passwd')")).error.value, /\/etc\/passwd/);
		waiting = terminal();`)
	a.decide(t, "approve")
	a.do(t, `
		const shell = await waiting;
		await sandbox.pty.sendInput(shell.pid, bytes("exit 7\n"));
		assert.equal((await fails(shell.wait(), "CommandExitError")).exitCode, 7);`)

	mode("permissive")
	a.Write(t, a.State+"/policies/ask.rego", "package sandbox.code\n\nask contains \"Everything needs a person.\" if true\n")
	a.do(t, `waiting = value(sandbox, "6 * 7")`)
	a.decide(t, "approve")
	assert.Equal(t, "42", a.do(t, "return waiting"))

	// A call that gives up waiting says so, and works when it is sent again.
	a.do(t, `
		again = () => sandbox.commands.run("echo approved", { timeoutMs: 10_000 });
		await fails(again(), "SandboxError", /Everything needs a person.*approv/);`)
	a.decide(t, "approve")
	assert.Equal(t, "approved\n", a.do(t, "return (await again()).stdout"))
}

// decide waits for an approval, and approves or denies it.
func (a *app) decide(t *testing.T, decision string) {
	t.Helper()
	var pending []struct{ ID string }
	require.Eventually(t, func() bool {
		pending = rig.Decode[[]struct{ ID string }](t, a.server.Want(t, http.StatusOK, "GET /api/approvals", nil).Body)
		return len(pending) > 0
	}, rig.Patience, rig.Patience/2000)
	require.Len(t, pending, 1)
	a.server.Want(t, http.StatusOK, "POST /api/approvals/"+pending[0].ID+"/"+decision, nil)
}

func TestEverythingIsRecorded(t *testing.T) {
	t.Parallel()
	account := newAccount(t, "native", rig.Ordinary())
	account.Configure(t, "[policy]\ndeny_imports = ['ctypes']")
	a := startApp(t, account)
	secrets := rig.Decode[[]string](t, a.do(t, `
		const sandbox = await Sandbox.create({ apiHeaders: { "X-Sandbox-User": "ann" }, envs: { KEY: "a variable's value" } });
		id = sandbox.sandboxId;
		await sandbox.runCode("1");
		await sandbox.runCode("import ctypes");
		await sandbox.commands.run("true");
		await sandbox.files.write("a", "a file's content");
		await fetch(await sandbox.downloadUrl("a"));
		await sandbox.files.rename("a", "b");
		await sandbox.files.list(".");
		await sandbox.files.remove("b");
		await sandbox.pause();
		await sandbox.connect();
		await sandbox.kill();
		return JSON.stringify([sandbox.envdAccessToken, sandbox.trafficAccessToken, "a variable's value", "a file's content"]);`))
	id := a.do(t, "return id")

	type record struct{ Tool, Event, Verdict, Subject, Caller, User, Session string }
	var decisions []string
	for _, line := range a.Audit(t) {
		r := rig.Decode[record](t, line.Line)
		assert.Equal(t, []string{"app", "ann", id}, []string{r.Caller, r.User, r.Session}, line.Line)
		if r.Event == "decision" {
			decisions = append(decisions, r.Verdict+" "+r.Tool+" "+r.Subject)
		}
		for _, secret := range slices.Concat(secrets, []string{a.key}) {
			assert.NotContains(t, line.Line, secret)
		}
	}
	assert.Equal(t, []string{
		"allow awake_session create", "allow run_code ", "deny run_code ", "allow run_command ",
		"allow write_file /home/user/a", "allow read_file /home/user/a", "allow move_file /home/user/a to /home/user/b",
		"allow list_file /home/user", "allow remove_file /home/user/b",
		"allow awake_session pause", "allow awake_session resume", "allow awake_session kill",
	}, decisions)
}
