package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// server is sandbox mcp behind a client that does as little as it can, so that its cost is not charged to the server.
// It starts at the first call, and again at the first after a stop.
type server struct {
	program, home, config, backend string

	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	lastID int
	// peakMiB is the most memory that the server's own process has had, in the runs of it that have ended.
	peakMiB float64
}

// request is a call of run_code that must print "1".
type request struct {
	Language    string `json:"language"`
	Code        string `json:"code"`
	Environment string `json:"environment,omitempty"`
	Session     string `json:"session,omitempty"`

	Mounts  []mount `json:"mounts,omitempty"`
	Memory  string  `json:"memory,omitempty"`
	Disk    string  `json:"disk,omitempty"`
	Timeout int     `json:"timeout,omitempty"`
}

type mount struct {
	From string `json:"from"`
}

// configure makes a server's home. A server that waits for its turn must not compile Go's library during another row.
func configure(home, config string) error {
	if err := os.MkdirAll(home, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(home, "config.toml"), []byte("pool.prepare_after = 0\n"+config), 0o600)
}

func (s *server) start() error {
	if err := configure(s.home, s.config); err != nil {
		return err
	}
	cmd := exec.Command(s.program, "mcp", "--home", s.home, "--backend", s.backend, "--mode", "permissive")
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	s.cmd, s.in, s.out = cmd, in, bufio.NewReader(out)
	_, err := io.WriteString(in, `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+
		`{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}`+"\n")
	if err == nil {
		_, err = s.out.ReadBytes('\n')
	}
	if err == nil {
		_, err = io.WriteString(in, `{"jsonrpc":"2.0","method":"notifications/initialized"}`+"\n")
	}
	return err
}

func (s *server) stop() {
	if s.cmd != nil {
		_, _ = s.peak() // a server that has died has failed its row already
		_ = s.in.Close()
		_ = s.cmd.Wait()
		s.cmd = nil
	}
}

// peak is the most memory that the server's own process has had, over all the times that it was started.
func (s *server) peak() (float64, error) {
	kibibytes, err := numberIn(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid), `VmHWM:\s*(\d+)`)
	s.peakMiB = max(s.peakMiB, kibibytes/1024)
	return s.peakMiB, err
}

// send asks for progress, as real clients do.
func (s *server) send(r request) error {
	s.lastID++
	arguments, _ := json.Marshal(r) // a request always encodes
	_, err := fmt.Fprintf(s.in, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":`+
		`{"name":"run_code","arguments":%s,"_meta":{"progressToken":%[1]d}}}`+"\n", s.lastID, arguments)
	return err
}

// receive waits for the next result, checks it, and says when it had arrived.
func (s *server) receive() (time.Time, error) {
	for {
		line, err := s.out.ReadBytes('\n')
		arrived := time.Now()
		if err != nil {
			return arrived, err
		}
		var message struct {
			Method string
			Result struct {
				StructuredContent struct{ Status, Stdout, Backend string }
			}
		}
		if err := json.Unmarshal(line, &message); err != nil {
			return arrived, err
		}
		if message.Method != "" {
			continue
		}
		if got := message.Result.StructuredContent; got.Status != "ok" || got.Stdout != "1\n" || got.Backend != s.backend {
			return arrived, fmt.Errorf("wrong answer: %.1000s", line)
		}
		return arrived, nil
	}
}

// callConcurrently keeps that many calls under way until count have been answered, and gives the time that took.
func (s *server) callConcurrently(r request, count, atOnce int) (time.Duration, error) {
	if s.cmd == nil {
		if err := s.start(); err != nil {
			return 0, err
		}
	}
	start, sent := time.Now(), 0
	var end time.Time
	for answered := range count {
		var err error
		for ; err == nil && sent < min(count, answered+atOnce); sent++ {
			err = s.send(r)
		}
		if err == nil {
			end, err = s.receive()
		}
		if err != nil {
			return 0, err
		}
	}
	return end.Sub(start), nil
}

// roundTrip measures one call, in milliseconds.
func (s *server) roundTrip(r request) probe {
	return func() (float64, error) {
		took, err := s.callConcurrently(r, 1, 1)
		return took.Seconds() * 1000, err
	}
}
