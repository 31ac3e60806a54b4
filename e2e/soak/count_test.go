package soak

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// count gives all that could leak.
func (s *soak) count(t *testing.T) map[string]int {
	// This comes first, so that its connection is in every count.
	reply, err := s.server.Try(t.Context(), "GET /metrics", nil)
	assert.NoError(t, err)
	counts := map[string]int{"processes": len(s.Processes()), "temporary files": len(s.TemporaryFiles())}
	for name, pid := range s.pids {
		descriptors, database := openFiles(pid)
		assert.LessOrEqual(t, database, maxDatabaseFiles, "the descriptors that %s has for its database", name)
		mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
		counts[name+" descriptors"], counts[name+" cgroups"] = descriptors, len(rig.Cgroups(pid))
		counts[name+" mounts"] = strings.Count(string(mounts), s.Dir)
	}
	counts["serve goroutines"] = number(`(?m)^go_goroutines (\d+)`, reply.Body)
	assert.Positive(t, counts["serve goroutines"])
	return counts
}

// checkRecords checks that every run which a server allowed has its outcome in the log. A killed command's has none.
func (s *soak) checkRecords(t *testing.T) {
	logs, _ := filepath.Glob(s.State + "/audit*.jsonl")
	open, ended := map[string]bool{}, map[string]bool{}
	for _, path := range logs {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		for line := range strings.Lines(string(text)) {
			record := rig.Decode[struct {
				Event, Frontend, Tool string
				Allowed               bool
				RunID                 string `json:"run_id"`
			}](t, line)
			if record.Event == "outcome" {
				ended[record.RunID] = true
			} else if record.Event == "decision" && record.Allowed && record.Tool == "run_code" && record.Frontend != "cli" {
				open[record.RunID] = true
			}
		}
	}
	t.Logf("the log has %d runs that a server allowed", len(open))
	assert.Greater(t, len(open), *runs*3/4)
	maps.DeleteFunc(open, func(id string, _ bool) bool { return ended[id] })
	assert.Empty(t, open, "runs without an outcome")
}

// maxDatabaseFiles is what the store's six connections hold, which it opens as calls overlap and then keeps: each has
// the database and its log, and they share an index.
const maxDatabaseFiles = 6*2 + 1

func openFiles(pid int) (others, database int) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		if target, _ := os.Readlink(descriptor); strings.HasPrefix(filepath.Base(target), "sandbox.db") {
			database++
		}
	}
	return len(descriptors) - database, database
}

func (s *soak) resident() map[string]int {
	kB := map[string]int{}
	for name, pid := range s.pids {
		kB[name] = statusNumber(pid, `RssAnon:\s+(\d+)`)
	}
	return kB
}

// statusNumber gives 0 for a process that has ended.
func statusNumber(pid int, pattern string) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return number(pattern, string(status))
}

func number(pattern, text string) (n int) {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		n, _ = strconv.Atoi(match[1])
	}
	return n
}
