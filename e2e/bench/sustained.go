package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// sustainedTime is how long each side of a row is kept busy, which is far longer than a pool lasts.
const sustainedTime = 10 * time.Second

// sustained compares rates with a client for each core. Every call has a number of its own, to put in its source.
func sustained(name string, s *server, call func(n int64) request, bare func(n int64) command, times float64) row {
	var serial atomic.Int64
	clients := runtime.NumCPU()
	var ours probe = func() (float64, error) {
		if _, err := s.callConcurrently(call(serial.Add(1)), clients, clients); err != nil {
			return 0, err
		}
		start, sent, answered := time.Now(), 0, 0
		for ; answered < sent || sent == 0; answered++ {
			for ; sent < answered+clients && time.Since(start) < sustainedTime; sent++ {
				if err := s.send(call(serial.Add(1))); err != nil {
					return 0, err
				}
			}
			if _, err := s.receive(); err != nil {
				return 0, err
			}
		}
		return float64(answered) / time.Since(start).Seconds(), nil
	}
	baseline := func() (float64, error) {
		var all sync.WaitGroup
		var runs atomic.Int64
		start, errs := time.Now(), make([]error, clients)
		for client := range clients {
			all.Go(func() {
				for ; errs[client] == nil && time.Since(start) < sustainedTime; runs.Add(1) {
					_, errs[client] = bare(serial.Add(1)).run()
				}
			})
		}
		all.Wait()
		return float64(runs.Load()) / time.Since(start).Seconds(), errors.Join(errs...)
	}
	// The wait keeps the last refills out of the baseline's time.
	return row{name: name, unit: "/s", samples: 1, target: timesAtLeast(times), done: s.stop, ours: ours.thenWait(time.Second), baseline: baseline}
}

func (b *mcpBench) sustainedNode() row {
	source := func(n int64) string { return fmt.Sprintf("const n = %d; %s", n, logOne) }
	return sustained("Sustained JavaScript hello, compared with bare node", b.native(""),
		func(n int64) request { return request{Language: "javascript", Code: source(n)} },
		func(n int64) command { return b.node.with("-e", source(n)) }, 0.7)
}

// sustainedCompiled runs one program on both sides, since only the same source is cached.
func (b *mcpBench) sustainedCompiled(sandbox command) row {
	const source = `fn main() { println!("1"); }`
	binary := filepath.Join(b.scratch, "sustained")
	wrapped := command{"bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"}
	build := func() string {
		rustc, err := bareInterpreter(sandbox, "rust")
		if err != nil || os.WriteFile(binary+".rs", []byte(source), 0o600) != nil {
			return "a toolchain for Rust"
		}
		return works(rustc.with("-C", "opt-level=2", "-C", "strip=symbols", "-o", binary, binary+".rs"), "a toolchain for Rust")()
	}
	return sustained("Sustained cached Rust hello, compared with bwrap --unshare-all", b.native(""),
		func(int64) request { return request{Language: "rust", Code: source} },
		func(int64) command { return wrapped.with(binary) }, 0.8).
		needing(func() string { return cmp.Or(works(wrapped.with("true"), "bubblewrap's bwrap on the PATH")(), build()) })
}
