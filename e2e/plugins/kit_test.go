package plugins_test

import (
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestOurOwnPluginsConform(t *testing.T) {
	t.Parallel()
	modules, err := filepath.Glob(rig.Checkout("plugins", "*", "go.mod"))
	require.NoError(t, err)
	require.NotEmpty(t, modules)
	for _, module := range modules {
		name := filepath.Base(filepath.Dir(module))
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t, rig.Ordinary())
			a.Setenv("SANDBOX_GO", "go")
			a.Setenv("SANDBOX_JAVA", "javac")
			a.NeedPrograms(t, map[string][]string{"rust": {"rustc"}, "cc": {"gcc", "g++"}, "java": {"javac"}}[name]...)
			// The kit's deadline is in wall time, which other tests can use up. So under root it inherits a high priority
			// from this thread. A plugin that hangs fails every try.
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), -19)
			defer func() { _ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), 0) }()
			out := a.CLI(t, "plugin", "test", a.Bin+"/sandbox-plugin-"+name)
			for retries := 3; retries > 0 && strings.Contains(out.Stdout, "did not answer Inspect within"); retries-- {
				out = a.CLI(t, "plugin", "test", a.Bin+"/sandbox-plugin-"+name)
			}
			report := out.Stdout
			require.Zero(t, out.ExitCode, "%s%s", report, out.Stderr)
			assert.Contains(t, report, "ok      "+strings.Replace(name, "cc", "cpp", 1)+": hello in a box\n")
			if name == "python" {
				assert.Contains(t, report, "ok      python: cells\n")
			}
			assert.Equal(t, "plugin", a.Audit(t)[0].Frontend)
		})
	}
}

func TestKitSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for faults, want := range map[string]map[string]string{
		"":         {},
		"version":  {"handshake": "version: 2.*built for protocol 1"},
		"unstable": {"description": "two different descriptions"},
		"pattern":  {"description": "pattern that doesn't compile.*RE2"},
		"escape":   {"awk: plan": `"work/../../greeting.awk", which is outside`},
		"taken capability line crash stateful greeting deaf": {
			"names":                     `claims ".sh", which the installed plugin bash has`,
			"awk: fields":               `unknown capability "telepathy": use only os, `,
			"awk: inspect empty source": "line 7, column 1",
			"awk: inspect deep nesting": `crashed in Inspect, saying "too deep"`,
			"awk: concurrent calls":     "keep no state",
			"awk: hello in a box":       `printed "hi\\n"`,
			"end of stdin":              "exit at its end",
		},
	} {
		t.Run(faults, func(t *testing.T) {
			t.Parallel()
			a := newAccount(t, rig.Ordinary())
			writeAwkPlugin(t, a, a.Work, strings.Fields(faults)...)
			out := a.CLI(t, "plugin", "test", "sandbox-plugin-awk")
			assert.Equal(t, min(len(want), 1), out.ExitCode, out.Stderr)
			failures := regexp.MustCompile(`FAILED  (.*)\n(.*)`).FindAllStringSubmatch(out.Stdout, -1)
			require.Len(t, failures, len(want), out.Stdout)
			for _, failure := range failures {
				require.Contains(t, want, failure[1], out.Stdout)
				assert.Regexp(t, want[failure[1]], failure[2])
			}
		})
	}
}
