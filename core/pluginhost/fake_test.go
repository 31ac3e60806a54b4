//go:build unix

package pluginhost

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core/cache"
	"sandbox/core/sdk"
)

// TestMain makes the test's own executable a plugin when a host starts it.
func TestMain(m *testing.M) {
	if os.Getenv(sdk.Handshake.MagicCookieKey) != "" {
		sdk.Serve(fake{})
		return
	}
	os.Exit(m.Run())
}

// fake serves the language that its arguments name. Its source is an order.
type fake struct{}

func (fake) Describe(context.Context) (*sdk.Description, error) {
	return &sdk.Description{Languages: []*sdk.Language{{
		Name: os.Args[1], Aliases: os.Args[2:], Extensions: []string{"." + os.Args[1]}, Toolchain: &sdk.Toolchain{Executables: []string{"sh"}},
	}}}, nil
}

func (fake) Inspect(_ context.Context, req *sdk.InspectRequest) (*sdk.Facts, error) {
	switch string(req.GetSource().GetContent()) {
	case "crash":
		panic("on purpose")
	case "environment":
		return &sdk.Facts{Imports: os.Environ()}, nil
	}
	return &sdk.Facts{Imports: []string{strconv.Itoa(os.Getpid())}}, nil
}

func (fake) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	return &sdk.RunPlan{Files: []*sdk.File{{Path: string(req.GetSource().GetContent())}}, Run: &sdk.Step{Command: []string{"sh"}}}, nil
}

// home is a folder of plugins, with a cache and pins that its hosts share.
type home struct {
	*testing.T
	dir, cache string
	pins       map[string]string
}

func newHome(t *testing.T) *home {
	h := &home{T: t, dir: t.TempDir(), cache: t.TempDir(), pins: map[string]string{}}
	require.NoError(t, os.Chmod(h.dir, 0o755))
	return h
}

// host stands for a new process.
func (h *home) host() *Host {
	host := New([]string{h.dir}, cache.Dir(h.cache), func() (map[string]string, error) { return h.pins, nil })
	h.Cleanup(host.Close)
	return host
}

// script saves a plugin that notes each of its starts.
func (h *home) script(name, body string) string {
	path := filepath.Join(h.dir, Prefix+name)
	require.NoError(h, os.WriteFile(path, fmt.Appendf(nil, "#!/bin/sh\necho >>%q\n%s\n", notesOf(path), body), 0o755))
	return path
}

func notesOf(path string) string { return strings.Replace(path, Prefix, "starts-", 1) }

func starts(path string) int {
	notes, _ := os.ReadFile(notesOf(path))
	return len(notes)
}

func (h *home) serving(names ...string) string {
	self, err := os.Executable()
	require.NoError(h, err)
	return fmt.Sprintf("exec %q %s", self, strings.Join(names, " "))
}
