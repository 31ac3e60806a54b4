package sessions

import (
	_ "embed"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

//go:embed testdata/operations.py
var operationsProgram string

func folderTargets() []rig.Target {
	return []rig.Target{
		{Backend: "native", User: rig.Root, Frontend: rig.OverMCP},
		{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP},
		{Backend: "docker", User: rig.Ordinary(), Frontend: rig.OverMCP},
	}
}

// operate runs operations.py, and returns what each of the steps printed.
func (s *server) operate(t *testing.T, session string, steps ...string) (printed [][]string) {
	t.Helper()
	request := rig.Python(operationsProgram)
	request.Args = steps
	r := s.ok(t, session, request)
	require.NotContains(t, r.Message, "not saved")
	for line := range strings.Lines(r.Stdout) {
		printed = append(printed, rig.Decode[[]string](t, line))
	}
	require.Len(t, printed, len(steps))
	return printed
}

// The plain folder is that of a run which does all of the operations at once, so nothing saves or restores it.
// Set SANDBOX_TEST_SEED to try other sequences.
func TestASessionsFolderEqualsAPlainFolder(t *testing.T) {
	const calls = 16
	seed, _ := strconv.Atoi(os.Getenv("SANDBOX_TEST_SEED"))
	rig.Each(t, folderTargets(), func(t *testing.T, s *rig.Sandbox) {
		s.Configure(t, "[limits]\noutput = '1MiB'")
		servers := []*server{serve(t, s.Account), serve(t, s.Account)}
		const session = "s"
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var steps, lastStat, lastRead []string
		var current int
		for call := range calls {
			steps = append(steps, strconv.Itoa(seed*calls+call))
			// Reading a file makes the guest compare it, which would hide a change that it had missed. So the content is
			// read only by a box that has just been given the folder, or the changes to it.
			switch next := random.IntN(6); {
			case next == 0 || call == calls-1:
				require.NoError(t, servers[current].Close())
				servers[current] = serve(t, s.Account)
			case next <= 2:
				current = 1 - current
			default:
				got := servers[current].operate(t, session, "stat", steps[call], "stat")
				require.ElementsMatch(t, lastStat, got[0], "before call %d", call)
				lastStat = got[2]
				continue
			}
			got := servers[current].operate(t, session, "stat", "read", steps[call], "stat")
			require.ElementsMatch(t, lastStat, got[0], "before call %d", call)
			want := servers[current].operate(t, "", append(steps[:call:call], "read", steps[call])...)
			require.ElementsMatch(t, want[call], got[1], "before call %d", call)
			require.Equal(t, want[call+1], got[2], "the operations that failed in call %d", call)
			lastStat, lastRead = got[3], got[1]
		}
		assert.NotEmpty(t, lastRead)
	})
}

func TestWritesThatChangeNoTimeAreSaved(t *testing.T) {
	rig.Each(t, append(folderTargets(), rig.Target{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.OverMCP}), func(t *testing.T, s *rig.Sandbox) {
		writer, reader := serve(t, s.Account), serve(t, s.Account)
		writer.ok(t, "s", rig.Python("import mmap\nwith open('f', 'wb') as f: f.write(b'0' * 2_000_000)"))
		const mapIt = "with open('f', 'r+b') as f: m = mmap.mmap(f.fileno(), 0)\n"
		for i, code := range []string{
			mapIt + "m[0] += 1; m.close()",
			mapIt + "m[0] += 1; m.close()",
			mapIt + "m[0] += 1",
			"m[0] += 1",
			"m[0] += 1; m.close()",
			"with open('f', 'r+b') as f: f.write(b'6')",
			"with open('f', 'r+b') as f: f.write(b'7')",
		} {
			writer.ok(t, "s", rig.Python(code))
			assert.Equal(t, strconv.Itoa(i+1)+"\n", reader.ok(t, "s", rig.Python("print(open('f').read(1))")).Stdout, code)
			assert.Empty(t, writer.ok(t, "s", rig.Python("pass")).Files)
		}
	})
}

func TestARepositoryOutlivesTheServer(t *testing.T) {
	a := account(t)
	first := serve(t, a)
	first.ok(t, "s", rig.Bash("git init -q; mkdir out"))
	first.ok(t, "s", rig.Bash("echo x >out/a; ln -s out/a l; git add out l; git -c user.name=n -c user.email=e commit -qm first"))
	first.ok(t, "s", rig.Bash(`touch -- *; ln "$0" source || true`))
	require.NoError(t, first.Close())
	assert.Equal(t, "first\n", serve(t, a).ok(t, "s", rig.Bash("git fsck && git status --short -uno && git log --format=%s")).Stdout)
}

func TestWhatASessionCannotKeepOrReturnIsNamed(t *testing.T) {
	a := account(t)
	a.Configure(t, "[limits]\ndisk = '8MiB'")
	s := serve(t, a)
	r := s.ok(t, "s", rig.Bash(`mkfifo fifo; truncate -s 1T sparse; echo x >$'a\nb'`))
	assert.Regexp(t, `not saved.*"fifo" is not a regular file; "sparse" is past the limit on the size`, r.Message)
	assert.Contains(t, r.Message, `in the session, but were left out of the result: "a\nb" has characters`)

	// The host can't know of the file in /tmp, so the upload fails in the box.
	s.ok(t, "full", rig.Python("x = 1\nwith open('/tmp/f', 'wb') as f: f.write(bytes(6 << 20))"))
	refused := s.try(t, "full", rig.Python("x").With(rig.File{Path: "d/sent", Content: strings.Repeat("x", 3<<20)}))
	assert.Contains(t, refused.text, "have the user raise limits.max_disk")
	assert.Equal(t, "(1, [])", s.ok(t, "full", rig.Python("import os; x, os.listdir()")).value())
}
