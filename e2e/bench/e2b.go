package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"sandbox/e2e/e2bsdk"
)

const (
	sdkFolder     = ".ci/e2b"
	idleSandboxes = 100

	// startE2B has Node start the server, which must be in its network namespace.
	startE2B = `
		const [program, home, version] = args, key = "e2b_" + crypto.randomUUID().replaceAll("-", "");
		const { spawn } = await import("node:child_process"), { once } = await import("node:events");
		server = spawn(program, ["serve", "--home", home, "--compat", "e2b", "--backend", "native", "--mode", "permissive", "--addr", "127.0.0.1:0"],
			{ env: { ...args[3], SANDBOX_TOKEN: key }, stdio: ["ignore", "pipe", "inherit"] });
		ended = once(server, "exit");
		const [greeting] = await Promise.race([once(server.stdout, "data"), ended]);
		configure(String(greeting).match(/http\S+/)[0], key);
		use(version);
		return server.pid;`
	oneCycle = `
		const start = performance.now(), sandbox = await Sandbox.create();
		assert.equal((await sandbox.runCode("1+1")).text, "2");
		await sandbox.kill();
		return performance.now() - start;`
	addIdle = `
		for (let i = 0; i < args[0]; i++) assert.equal((await (await Sandbox.create({ timeoutMs: 3_600_000 })).runCode("1+1")).text, "2");`
	// upAndDown sends a gigabyte, reads it back, and compares the two.
	upAndDown = `
		const { createHash, randomBytes } = await import("node:crypto");
		const sandbox = await Sandbox.create(), sent = createHash("sha1"), received = createHash("sha1"), block = randomBytes(1e6);
		let blocks = 0;
		await sandbox.files.write("large", new ReadableStream({
			pull: (stream) => blocks++ < 1000 ? (sent.update(block), stream.enqueue(block)) : stream.close(),
		}));
		for await (const part of await sandbox.files.read("large", { format: "stream" })) received.update(part);
		assert.equal(received.digest("hex"), sent.digest("hex"));
		await sandbox.kill();`
)

// e2bServer is sandbox serve behind E2B's newest SDK. It starts at the first use, and again at the first after a stop.
type e2bServer struct {
	program, home, config string

	node *e2bsdk.Node
	pid  int
}

func (b *mcpBench) e2bRows() []row {
	server := func(name, config string) *e2bServer {
		config += fmt.Sprintf("\n[languages.python]\nexecutable = %q", b.python[0])
		return &e2bServer{program: b.program, home: filepath.Join(b.scratch, "e2b-"+name), config: config}
	}
	cycle, idle := server("cycle", ""), server("idle", "[awake]\nmax = 200\nmemory = '4GiB'")
	transfer := server("transfer", "[limits]\nmemory = '1500MiB'\ndisk = '1200MiB'\n[awake]\nmemory = '4GiB'")
	rows := []row{
		{
			name: "E2B: create, runCode and kill, compared with bare Python", unit: "ms", samples: 61, target: timesAtMost(2), done: cycle.stop,
			ours: probe(cycle.timeCycle).thenWait(200 * time.Millisecond), baseline: probe(b.python.with("-c", printOne).milliseconds).thenWait(idlePause),
		},
		{name: "E2B: memory (PSS) of each of 100 idle sandboxes", unit: "MB", samples: 1, target: atMost(15), ours: idle.megabytesEach},
		{name: "E2B: 1 GB up and down: sandbox's peak memory", unit: "MiB", samples: 1, target: atMost(maxPeakMiB), done: transfer.stop, ours: transfer.peakInTransfer},
	}
	for i := range rows {
		rows[i].missing = works(e2bsdk.Isolated("test", "-d", ".ci/node_modules/e2b"), "a network namespace and E2B's SDKs (npm ci --prefix .ci)")
	}
	return rows
}

func (s *e2bServer) eval(result any, body string, args ...any) error {
	if s.node == nil {
		if err := s.start(); err != nil {
			return err
		}
	}
	return s.node.Eval(result, body, args...)
}

func (s *e2bServer) start() error {
	folder, err := filepath.Abs(sdkFolder)
	if err = cmp.Or(err, os.MkdirAll(s.home, 0o700), os.WriteFile(filepath.Join(s.home, "config.toml"), []byte(s.config), 0o600)); err != nil {
		return err
	}
	if s.node, err = e2bsdk.Start(e2bsdk.Isolated(e2bsdk.Command(folder)...)); err != nil {
		return err
	}
	return s.node.Eval(&s.pid, startE2B, s.program, s.home, e2bsdk.Versions()[0], map[string]string{"PATH": os.Getenv("PATH"), "HOME": os.Getenv("HOME")})
}

func (s *e2bServer) stop() {
	if s.node != nil {
		_, _ = s.node.Eval(nil, "server.kill(); await ended"), s.node.Close() // a server that has died has failed its row already
		s.node = nil
	}
}

func (s *e2bServer) timeCycle() (milliseconds float64, err error) {
	err = s.eval(&milliseconds, oneCycle)
	return milliseconds, err
}

// megabytesEach charges the sandboxes with the server, its plugins and its pool too.
func (s *e2bServer) megabytesEach() (float64, error) {
	defer s.stop()
	if err := s.eval(nil, addIdle, idleSandboxes); err != nil {
		return 0, err
	}
	total, err := treeMegabytes(s.pid)
	return total / idleSandboxes, cmp.Or(err, s.eval(nil, `
		assert.equal((await Sandbox.list({ query: { state: ["running"] } }).nextItems()).length, args[0])`, idleSandboxes))
}

func (s *e2bServer) peakInTransfer() (float64, error) {
	if err := s.eval(nil, upAndDown); err != nil {
		return 0, err
	}
	kibibytes, err := numberIn(fmt.Sprintf("/proc/%d/status", s.pid), `VmHWM:\s*(\d+)`)
	return kibibytes / 1024, err
}
