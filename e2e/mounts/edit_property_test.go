package mounts

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// operations is the program with which the sessions' folders are tested. A change set has no times, hard links, names
// that are not UTF-8 or modes that lock the owner out, so this version makes none. It moves a folder as mv does.
func operations(t *testing.T) string {
	program := read(t, "../sessions/testdata/operations.py")
	for _, change := range [][2]string{
		{`MODES = .*`, "MODES = [0o755, 0o700, 0o750]"},
		{`\\xff`, `\xc3\xa9`},
		{`symlink link link chmod`, "symlink chmod"},
		{`os.rename\(path, other\)`, "move(path, other)"},
		{`lines.append\(f.*`, "lines.append(line)"},
		{`\nmain\(\)`, "\n" + move + "os.umask(0o022)\nmain()"},
	} {
		pattern := regexp.MustCompile(change[0])
		require.Regexp(t, pattern, program)
		program = pattern.ReplaceAllLiteralString(program, change[1])
	}
	return program
}

const move = `def move(path, other):
    if not stat.S_ISDIR(os.lstat(path).st_mode):
        os.rename(path, other)
    elif not os.path.lexists(other) and os.path.isdir(os.path.dirname(other) or b".") and not os.path.realpath(other).startswith(os.path.realpath(path) + b"/"):
        shutil.move(os.fsdecode(path), os.fsdecode(other))
`

// Set SANDBOX_TEST_SEED to try other sequences.
func TestApplyingEqualsTheSameOperationsOnAPlainFolder(t *testing.T) {
	program := operations(t)
	seed, _ := strconv.Atoi(os.Getenv("SANDBOX_TEST_SEED"))
	eachEditor(t, allTargets(), func(t *testing.T, e *editor) {
		e.host(t, "rm -r p; mkdir p copy")
		// operate gives the last line that the steps print.
		operate := func(dir string, steps ...string) []string {
			out := e.Exec(t, "", append([]string{"bash", "-ec", `cd "$0"; exec python3 -c "$@"`, dir, program}, steps...)...)
			require.Zero(t, out.ExitCode, out.Stderr)
			return lastLine(t, out.Stdout)
		}
		step := seed * 100
		next := func() string {
			step++
			return strconv.Itoa(step)
		}
		plain, first := e.share+"/copy", []string{next(), next(), next(), "read"}
		want := operate(plain, first...)
		require.Equal(t, want, operate(e.from, first...))

		for _, round := range []struct {
			session string
			calls   int
		}{{"", 1}, {"s", 5}, {"s", 2}} {
			before := e.hostState(t)
			var r edited
			for call := range round.calls {
				if call == 3 {
					e.restart(t)
				}
				request := rig.Python(program)
				request.Args = []string{next(), "stat"}
				r = e.expect(t, "ok", request, round.session)
				require.Equal(t, operate(plain, request.Args...), lastLine(t, r.Stdout), "the view after step %d", step)
			}
			require.Equal(t, before, e.hostState(t))
			e.apply(t, r)
			assert.Equal(t, operate(plain, "read"), operate(e.from, "read"), "the folder after step %d", step)
		}
	})
}

func lastLine(t *testing.T, text string) []string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return rig.Decode[[]string](t, lines[len(lines)-1])
}
