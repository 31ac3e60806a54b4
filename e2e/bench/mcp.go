package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

const (
	logOne    = "console.log(1)"
	pandasOne = "import pandas as pd; print(pd.DataFrame({'a': [0, 1]}).a.sum())"
)

var pythonOne = request{Language: "python", Code: printOne}

// mcpBench makes rows of whole MCP round trips. Each has a server and a home of its own.
type mcpBench struct {
	program, scratch string
	python, node     command
	servers          int
}

func mcpRows(sandbox command, scratch, image string) ([]row, error) {
	python, pythonErr := bareInterpreter(sandbox, "python")
	node, nodeErr := bareInterpreter(sandbox, "javascript")
	if err := errors.Join(pythonErr, nodeErr); err != nil {
		return nil, err
	}
	b := &mcpBench{program: sandbox[0], scratch: scratch, python: python, node: node}
	barePython, bareNode := python.with("-c", printOne), node.with("-e", logOne)
	inSession := pythonOne
	inSession.Session = "bench"
	docker, noDocker := dockerRun(image)
	srt := command{"srt"}.with("--").with(barePython...)
	return append([]row{
		spaced("Python print(1), compared with bare Python", b.native(""), pythonOne, barePython, 150*time.Millisecond, timesAtMost(0.22)),
		spaced("JavaScript hello, compared with bare node", b.native(""), request{Language: "javascript", Code: logOne}, bareNode, 250*time.Millisecond, timesAtMost(0.35)),
		spaced("TypeScript hello, compared with bare node", b.native(""), request{Language: "typescript", Code: "const n: number = 1; console.log(n)"},
			bareNode, 250*time.Millisecond, timesAtMost(0.35)),
		b.pandas(),
		spaced("Python print(1) on docker, compared with docker run --rm", b.server("docker", fmt.Sprintf("[languages.python]\nimage = %q", image)),
			pythonOne, docker, 1500*time.Millisecond, timesAtMost(0.05)).needing(noDocker),
		spaced("Call in a live session, compared with bare Python", b.native(""), inSession, barePython, idlePause, timesAtMost(0.15)),
		b.idle("Idle server with plugins and pool: memory (PSS)", "MB", 120, treeMegabytes),
		b.idle("Idle server with plugins and pool: CPU in 5 s", "ms", 1, cpuInFiveSeconds),
		b.idle("Idle server once its plugins have ended: memory (PSS)", "MB", 120, megabytesAMinuteLater()),
		b.sustainedNode(), b.sustainedCompiled(sandbox),
		spaced("Python print(1), compared with docker run --rm", b.native(""), pythonOne, docker, time.Second, noTarget()).needing(noDocker),
		spaced("Python print(1), compared with sandbox-runtime", b.native(""), pythonOne, srt, time.Second, noTarget()).
			needing(works(srt, "sandbox-runtime's srt on the PATH")),
	}, slices.Concat(b.sustainedPythonRows(), b.filesRows(), b.e2bRows())...), nil
}

func (b *mcpBench) server(backend, config string) *server {
	b.servers++
	return &server{program: b.program, home: filepath.Join(b.scratch, fmt.Sprint("mcp-", b.servers)), config: config, backend: backend}
}

func (b *mcpBench) native(config string) *server { return b.server("native", config) }

// idlePause follows a baseline, so that both sides start on an idle machine.
const idlePause = 20 * time.Millisecond

// spaced waits after each call for the pool to refill, which must slow neither the next call nor the baseline.
func spaced(name string, s *server, r request, baseline command, refill time.Duration, t target) row {
	return row{
		name: name, unit: "ms", samples: min(201, int(15*time.Second/(refill+idlePause))) | 1, target: t, done: s.stop,
		ours: s.roundTrip(r).thenWait(refill), baseline: probe(baseline.milliseconds).thenWait(idlePause),
	}
}

func (p probe) thenWait(pause time.Duration) probe {
	return func() (float64, error) {
		defer time.Sleep(pause)
		return p()
	}
}

// pandasPython falls back on the system's Python, which is where a distribution's packages go.
func (b *mcpBench) pandasPython() command {
	if _, err := b.python.with("-c", "import importlib.util as u; assert u.find_spec('pandas')").run(); err != nil {
		return command{"/usr/bin/python3"}
	}
	return b.python
}

func (b *mcpBench) pandas() row {
	python := b.pandasPython()
	s := b.native(fmt.Sprintf("[languages.python]\nexecutable = %q\n[environments.frames]\npreload = ['pandas']", python[0]))
	bare := python.with("-c", pandasOne)
	return spaced("pandas one-liner, preloaded, compared with bare Python", s, request{Language: "python", Code: pandasOne, Environment: "frames"},
		bare, 1500*time.Millisecond, timesAtMost(0.08)).needing(works(bare, "a Python with pandas"))
}

// idle measures a server that has answered one call in each of three languages.
func (b *mcpBench) idle(name, unit string, limit float64, measure func(pid int) (float64, error)) row {
	s := b.native("")
	use := sync.OnceValue(func() error {
		for _, r := range []request{pythonOne, {Language: "javascript", Code: logOne}, {Language: "bash", Code: "echo 1"}} {
			if _, err := s.callConcurrently(r, 1, 1); err != nil {
				return err
			}
		}
		time.Sleep(3 * time.Second)
		return nil
	})
	return row{name: name, unit: unit, samples: 1, target: atMost(limit), done: s.stop, ours: func() (float64, error) {
		if err := use(); err != nil {
			return 0, err
		}
		return measure(s.cmd.Process.Pid)
	}}
}

// megabytesAMinuteLater waits only before its first measurement.
func megabytesAMinuteLater() func(pid int) (float64, error) {
	wait := sync.OnceFunc(func() { time.Sleep(time.Minute) })
	return func(pid int) (float64, error) {
		wait()
		return treeMegabytes(pid)
	}
}

func cpuInFiveSeconds(pid int) (float64, error) {
	before, beforeErr := treeCPUMilliseconds(pid)
	time.Sleep(5 * time.Second)
	after, afterErr := treeCPUMilliseconds(pid)
	return after - before, errors.Join(beforeErr, afterErr)
}

// dockerRun uses only a Docker daemon that the user named.
func dockerRun(image string) (run command, missing func() string) {
	run = command{"docker", "run", "--rm", "--pull", "never", "--network", "none", image, "python3", "-c", printOne}
	what := "DOCKER_HOST, with the image " + image
	if os.Getenv("DOCKER_HOST") == "" {
		return run, func() string { return what }
	}
	return run, works(run, what)
}

// works gives a check that names what is lacking if the command fails.
func works(c command, what string) func() string {
	return func() string {
		if _, err := c.run(); err != nil {
			return what
		}
		return ""
	}
}
