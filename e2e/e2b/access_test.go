package e2b

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestKeysAndTokens(t *testing.T) {
	t.Parallel()
	const adminKey = "e2b_00112233445566778899"
	account := newAccount(t, "native", rig.Ordinary())
	account.Setenv("SANDBOX_TOKEN", adminKey)
	a := startApp(t, account)
	assert.Regexp(t, `^e2b_[0-9a-f]{40}$`, a.key)
	a.server.As(a.key).Want(t, http.StatusOK, "GET /api/me", nil)
	assert.Contains(t, a.CLI(t, "token", "add", "x", "--format", "jwt").Stderr, "--format e2b")
	other, approver := a.AddToken(t, "other", "--format", "E2B"), a.AddToken(t, "approver", "--format", "e2b", "--role", "approve")

	t.Run("callers do not see each other's sandboxes", func(t *testing.T) {
		a.eachVersion(t, `
			const [admin, other, approver] = args;
			const mine = await Sandbox.create(), id = mine.sandboxId;
			for (const stranger of [{ apiKey: admin }, { apiKey: other }, { apiHeaders: { "X-Sandbox-User": "ann" } }]) {
				const theirs = await Sandbox.create(stranger);
				assert.deepEqual([await listed(), await listed(stranger)], [[id], [theirs.sandboxId]]);
				for (const method of ["getInfo", "connect", "pause"]) await fails(Sandbox[method](id, stranger), "SandboxNotFoundError");
				await fails(Sandbox.setTimeout(id, 1, stranger), "SandboxNotFoundError");
				assert.equal(await Sandbox.kill(id, stranger), false);
				await theirs.kill();
			}
			assert.equal(await mine.isRunning(), true);
			await mine.kill();
			await fails(Sandbox.create({ apiKey: "e2b_00" }), "AuthenticationError", /unknown or revoked/);
			await fails(Sandbox.create({ apiKey: approver }), "SandboxError", /lacks the role run/);`, adminKey, other, approver)
	})

	t.Run("a sandbox's tokens open nothing else", func(t *testing.T) {
		a.do(t, `
			const [one, two] = [await Sandbox.create(), await Sandbox.create()], key = process.env.E2B_API_KEY;
			await one.files.write("file", "");
			const as = (token) => ({ "X-Access-Token": token, "E2B-Traffic-Access-Token": token, "X-API-Key": token, Authorization: "Bearer " + token });
			const status = async (route, token) => (await call(one.sandboxId, route, as(token), route.startsWith("POST") ? { code: "", path: "file" } : undefined)).status;
			for (const route of ["GET /health", "GET /files?path=file", "POST /files?path=file", "POST /execute", "GET /contexts",
				"POST /process.Process/List", "POST /filesystem.Filesystem/Stat"]) {
				for (const token of ["", key, two.envdAccessToken, two.trafficAccessToken]) assert.equal(await status(route, token), 401, route);
				assert.equal(await status(route, one.trafficAccessToken), route === "GET /contexts" ? 200 : 401, route);
				assert.ok(await status(route, one.envdAccessToken) < 300, route);
			}
			for (const route of ["GET /v2/sandboxes", "GET /api/me", "POST /sandboxes/" + one.sandboxId + "/connect"]) {
				assert.equal(await status(route, one.envdAccessToken), 401, route);
			}
			assert.equal((await fetch(await two.downloadUrl("file"))).status, 404);
			const everything = await (await call("", "GET /v2/sandboxes", as(key))).text() + await sh(one, "env; cat /proc/self/cmdline");
			for (const secret of [key, one.envdAccessToken, one.trafficAccessToken]) assert.ok(!everything.includes(secret));
			await killAll();`)
	})

	t.Run("revoking the key ends its sandboxes", func(t *testing.T) {
		sleeper := rig.NewSleeper()
		a.do(t, `
			revoked = await Sandbox.create({ apiKey: args[0] }), kept = await Sandbox.create();
			await revoked.files.write("file", "");
			url = await revoked.downloadUrl("file");
			running = await revoked.commands.run(args[1], { background: true });`, other, sleeper)
		sleeper.Await(t)
		require.Zero(t, a.CLI(t, "token", "revoke", "other").ExitCode)
		a.do(t, `
			await assert.rejects(revoked.files.read("file"), /revoked|was not found/);
			assert.equal((await fetch(url)).status, 401);
			await assert.rejects(running.wait(), /was not found/);
			assert.equal(await kept.isRunning(), true);`)
		rig.Vanishes(t, "a command", sleeper.Processes)
		a.do(t, "assert.deepEqual(await listed({ apiKey: args[0] }), [])", a.AddToken(t, "other", "--format", "e2b"))
	})
}

func TestInternetAccessIsWhatTheEnvironmentGrants(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, "granted")
	}))
	defer service.Close()
	account := newAccount(t, "native", rig.Ordinary())
	account.Configure(t, fmt.Sprintf("[environments.online.services.api]\nurl = %q\nvariable = 'API_URL'\nallow = ['GET /']", service.URL))
	startApp(t, account).do(t, `
		const get = (sandbox, url) => sandbox.runCode("import os, urllib.request as r\nr.urlopen(" + url + ").read().decode()");
		const online = await Sandbox.create("online");
		assert.equal((await online.getInfo()).allowInternetAccess, true);
		assert.equal((await get(online, "os.environ['API_URL']")).text, "granted");
		const granted = await value(online, "os.environ['API_URL']");
		assert.equal((await get(online, JSON.stringify(args[0]))).error.name, "URLError");
		for (const [template, options] of [
			["base", { allowInternetAccess: true }], ["online", { allowInternetAccess: false }], ["online", { network: { denyOut: [e2b.ALL_TRAFFIC] } }],
		]) {
			const offline = await Sandbox.create(template, options);
			assert.equal((await offline.getInfo()).allowInternetAccess, false);
			for (const url of [granted, args[0]]) assert.equal((await get(offline, JSON.stringify(url))).error.name, "URLError");
		}`, service.URL)
	assert.EqualValues(t, 1, requests.Load())
}

func TestBadRequests(t *testing.T) {
	t.Parallel()
	a := startApp(t, newAccount(t, "native", rig.Ordinary()))
	id, token, _ := strings.Cut(a.do(t, `sandbox = await Sandbox.create(); return sandbox.sandboxId + " " + sandbox.envdAccessToken`), " ")
	api := a.server.As(a.key).With("E2b-Sandbox-Id", id).With("X-Access-Token", token)
	form, gzipped := api.With("Content-Type", "multipart/form-data; boundary=b"), api.With("Content-Encoding", "gzip")
	const part = "--b\r\nContent-Disposition: form-data; name=file; filename=part\r\n\r\ntext"
	for _, c := range []struct {
		api               rig.API
		route, body, want string
	}{
		{api, "POST /sandboxes", `{"timeout": "1"}`, "timeout can't be a JSON string"},
		{api, "POST /sandboxes", `{"timeout": 1e30}`, "timeout can't be"},
		{api, "POST /sandboxes", `{"timeout": -1}`, "below zero"},
		{api, "POST /sandboxes", `{"envVars": {"A B": ""}}`, "A B"},
		{api, "POST /sandboxes/" + id + "/timeout", `[`, "one JSON object"},
		{api, "GET /v2/sandboxes?state=asleep", "", "running, paused or both"},
		{api, "GET /v2/sandboxes?limit=0", "", "from 1 up"},
		{api, "GET /v2/sandboxes?metadata=a%3D%2525z", "", "escaped once more"},
		{api, "POST /execute", `{"code": 1}`, "code can't be a JSON number"},
		{api, "GET /files?path=a%00", "", "zero byte"},
		{api, "POST /files", "text", "has no path"},
		{gzipped, "POST /files?path=kept", "not gzip at all", "damaged or incomplete"},
		{gzipped, "POST /files?path=kept", "\x1f\x8b\x08\x00\x00\x00\x00\x00\x00\x03\x2b\x49", "damaged or incomplete"},
		{form, "POST /files?path=kept", part, "damaged or incomplete"},
		{form, "POST /files", "--b--\r\n", "has no file"},
		{form, "POST /files?path=one", part + "\r\n" + part + "\r\n--b--\r\n", "too many files"},
	} {
		a.do(t, `await sandbox.files.write("kept", "whole")`)
		reply, err := c.api.Try(t.Context(), c.route, strings.NewReader(c.body))
		require.NoError(t, err)
		refusal := rig.Decode[struct {
			Code    int
			Message string
		}](t, reply.Body)
		assert.Equal(t, []int{http.StatusBadRequest, http.StatusBadRequest}, []int{reply.Status, refusal.Code}, "%s: %s", c.route, reply.Body)
		assert.Contains(t, refusal.Message, c.want, c.route)
		assert.Equal(t, "whole", a.do(t, `return sandbox.files.read("kept")`), "%s %q", c.route, c.body)
	}
}
