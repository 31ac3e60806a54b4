package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	hookPayload = `{"hook_event_name":"PreToolUse","session_id":"bench","cwd":"/","tool_name":"Bash","tool_input":{"command":"git status"}}`
	longLog     = 1_000_000
)

// hookRows make their homes in scratch.
func hookRows(sandbox command, scratch string) ([]row, error) {
	node, err := bareInterpreter(sandbox, "javascript")
	if err != nil {
		return nil, err
	}
	plain, long, governed := hookIn(sandbox, scratch, "plain"), hookIn(sandbox, scratch, "long"), hookIn(sandbox, scratch, "governed")
	emptyNode := node.with("-e", "1").milliseconds
	return []row{
		{
			name: "Hook call, compared with node -e 1", unit: "ms", samples: 201, target: timesAtMost(0.5),
			ours: plain.milliseconds, baseline: emptyNode,
		},
		{
			name: "Hook call with the example policies", unit: "ms", samples: 201, target: timesAtMost(0.5),
			ours: governed.after(governed.addExamplePolicies), baseline: emptyNode,
		},
		{
			name: "Hook call with 1 million records, compared with a new log", unit: "ms", samples: 201, target: timesAtMost(1.1),
			ours: long.after(long.lengthenLog), baseline: plain.milliseconds,
		},
	}, nil
}

// hook is sandbox hook with a home of its own.
type hook struct{ program, home string }

func hookIn(sandbox command, scratch, name string) hook {
	return hook{sandbox[0], filepath.Join(scratch, "hook-"+name)}
}

func (h hook) milliseconds() (float64, error) {
	cmd := exec.Command(h.program, "hook", "--home", h.home, "--mode", "permissive")
	cmd.Stdin = strings.NewReader(hookPayload)
	start := time.Now()
	if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
		return 0, errors.Join(err, fmt.Errorf("the hook did not pass: %s", out))
	}
	return time.Since(start).Seconds() * 1000, nil
}

// after gives a probe that prepares the home first, so that a row that is not measured costs nothing.
func (h hook) after(prepare func() error) probe {
	prepare = sync.OnceValue(prepare)
	return func() (float64, error) {
		if err := prepare(); err != nil {
			return 0, err
		}
		return h.milliseconds()
	}
}

func (h hook) addExamplePolicies() error {
	return os.CopyFS(filepath.Join(h.home, "policies"), os.DirFS("docs/examples/policies"))
}

// lengthenLog repeats one real record, and keeps rotation from putting the long file aside.
func (h hook) lengthenLog() error {
	if _, err := h.milliseconds(); err != nil {
		return err
	}
	path := filepath.Join(h.home, "audit.jsonl")
	line, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	log, err := os.Create(path)
	if err != nil {
		return err
	}
	defer log.Close()
	thousand := bytes.Repeat(line, 1000)
	for range longLog / 1000 {
		if _, err := log.Write(thousand); err != nil {
			return err
		}
	}
	return errors.Join(log.Sync(), os.WriteFile(filepath.Join(h.home, "config.toml"), []byte("[audit]\nmax_size = '10GiB'\n"), 0o600))
}
