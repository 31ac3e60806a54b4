package system_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/runs"
	"sandbox/core/system"
)

var image = flag.String("image", "", "run the tests of awake sessions on docker, with this image")

// patience only tells slow from stuck.
const patience = 90 * time.Second

// server is a system behind a queue of one slot, as `sandbox serve` has it.
type server struct {
	*system.System
	home    string
	manager *runs.Manager
	admin   *runs.Client
	close   func()
}

func newServer(t *testing.T, config string) *server {
	t.Helper()
	t.Parallel()
	s := &server{home: t.TempDir()}
	s.configure(t, config)
	s.start(t, "the admin's secret")
	return s
}

func (s *server) configure(t *testing.T, config string) {
	t.Helper()
	backend := "native"
	if *image != "" {
		backend = "docker"
		for _, language := range []string{"python", "javascript", "typescript"} {
			config += fmt.Sprintf("\n[languages.%s]\nimage = %q", language, *image)
		}
	}
	next := filepath.Join(s.home, "next.toml")
	require.NoError(t, os.WriteFile(next, fmt.Appendf(nil, "backend = %q\n%s\n", backend, config), 0o600))
	require.NoError(t, os.Rename(next, filepath.Join(s.home, "config.toml")))
}

// programs is the folder with the guest and the plugins.
func programs(t *testing.T) string {
	t.Helper()
	programs, err := filepath.Abs("../../bin")
	require.NoError(t, err)
	if _, err := os.Stat(filepath.Join(programs, "sandbox-guest")); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs the programs: run make build")
	}
	return programs
}

func (s *server) start(t *testing.T, secret string) {
	t.Helper()
	var err error
	s.System, err = system.Open(system.Options{Home: s.home, InstallDir: programs(t)})
	require.NoError(t, err)
	s.close = sync.OnceFunc(s.Close)
	t.Cleanup(s.close)
	s.manager = runs.New(runs.Options{Service: s.Engine, Tokens: s.Store.Tokens(), AdminSecret: secret, Limits: runs.Limits{Slots: 1, Queue: 64}})
	s.admin, err = s.manager.Authenticate(t.Context(), secret, "http", "")
	require.NoError(t, err)
}

func (s *server) newClient(t *testing.T, name string) *runs.Client {
	t.Helper()
	secret, err := s.Engine.AddToken(t.Context(), core.Token{Name: name})
	require.NoError(t, err)
	client, err := s.manager.Authenticate(t.Context(), secret, "http", "")
	require.NoError(t, err)
	return client
}

// records gives the audit log's records of a tool.
func (s *server) records(t *testing.T, tool string) (records []core.Record) {
	t.Helper()
	log, err := os.ReadFile(filepath.Join(s.home, "audit.jsonl"))
	require.NoError(t, err)
	for line := range strings.Lines(string(log)) {
		var record core.Record
		if json.Unmarshal([]byte(line), &record) == nil && record.Tool == tool {
			records = append(records, record)
		}
	}
	return records
}

// session ends a test at the first error that it does not expect.
type session struct {
	*runs.Awake
	t   *testing.T
	ctx context.Context
}

func create(t *testing.T, client *runs.Client, spec core.AwakeSpec) session {
	t.Helper()
	if spec.Timeout == 0 {
		spec.Timeout = time.Hour
	}
	awake, err := client.CreateAwake(t.Context(), spec)
	require.NoError(t, err)
	return session{Awake: awake}.in(t)
}

func (s session) in(t *testing.T) session {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return session{s.Awake, t, ctx}
}

// cell gives all that the cell printed, and then the text of its last value.
func (s session) cell(cell core.Cell) (string, core.CellResult) {
	s.t.Helper()
	var out strings.Builder
	cell.Stdout, cell.Stderr = &out, &out
	result, err := s.RunCell(s.ctx, cell)
	require.NoError(s.t, err)
	for _, output := range result.Outputs {
		if output.IsResult && output.MIMEType == "text/plain" {
			out.WriteString(output.Data)
		}
	}
	return out.String(), result
}

func (s session) eval(language, code string) string {
	s.t.Helper()
	out, result := s.cell(core.Cell{Language: language, Code: code})
	require.Nil(s.t, result.Error, out)
	return out
}

func script(text string) []string { return []string{"/bin/bash", "-l", "-c", text} }

func (s session) start(command core.Command) core.CommandWatcher {
	s.t.Helper()
	watcher, err := s.StartCommand(s.ctx, command)
	require.NoError(s.t, err)
	s.t.Cleanup(watcher.Close)
	return watcher
}

// read stops at the command's end, or once the output has the given text.
func (s session) read(watcher core.CommandWatcher, until string) (out string, exit *core.CommandExit) {
	s.t.Helper()
	for exit == nil && (until == "" || !strings.Contains(out, until)) {
		event, err := watcher.Next(s.ctx)
		require.NoError(s.t, err, out)
		out, exit = out+string(event.Stdout)+string(event.Stderr), event.Exit
	}
	return out, exit
}

func (s session) sh(text string) string {
	s.t.Helper()
	out, exit := s.read(s.start(core.Command{Args: script(text)}), "")
	require.Zero(s.t, exit.Code, out)
	return out
}

func (s session) write(name, content string) {
	s.t.Helper()
	_, err := s.WriteFile(s.ctx, name, strings.NewReader(content))
	require.NoError(s.t, err)
}

func eventually(t *testing.T, holds func() bool) {
	t.Helper()
	require.Eventually(t, holds, patience, 20*time.Millisecond)
}
