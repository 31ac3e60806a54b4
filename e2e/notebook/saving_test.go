package notebook

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMntDataIsTheWorkingFolder(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.Write(t, s.Work+"/share/q1.csv", "shared")
		s.Configure(t, fmt.Sprintf("mode = 'restrictive'\nshares = [%q]", s.Work+"/share"))
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for name, request := range map[string]rig.Request{
				"py.csv": rig.Python(`open("/mnt/data/py.csv", "w").write(open("/mnt/data/in.csv").read())`),
				"js.csv": rig.JavaScript(`require("fs").copyFileSync("in.csv", "/mnt/data/js.csv")`),
				"sh.csv": {Language: "bash", Code: "mkdir -p /mnt/data; cp in.csv /mnt/data/sh.csv", Workdir: "/mnt/data"},
			} {
				r := s.ok(t, session, request.With(rig.File{Path: "/mnt/data/in.csv", Content: "a,b"}))
				assert.Equal(t, []rig.File{{Path: name, Content: "a,b", Encoding: "utf-8"}}, r.Files)
				assert.Empty(t, r.Findings)
			}
		})
		for _, at := range []string{"/mnt/data", "/mnt/data/sales"} {
			request := rig.Bash("cat " + at + "/q1.csv; ls")
			request.Mounts = []rig.Mount{{From: s.Work + "/share", Path: at}}
			assert.Equal(t, "sharedmain.sh\n", s.ok(t, "", request).Stdout, "a mount takes the path")
		}
		assert.Equal(t, "denied", s.try(t, "", rig.Python(`open("/mnt/data/../../etc/passwd")`)).Status)
	})
}

const leavesFiles = `mkdir -p ~/.cache "$TMPDIR/pytest-of-sandbox"; cd "$TMPDIR"
for file in c.png ~/clean.csv copied.csv gone.csv scratch.lock ~/.cache/fonts.json pytest-of-sandbox/a.csv; do echo x >"$file"; done
rm gone.csv; cp copied.csv "$OLDPWD"`

func TestAResultThatIsLeftBehindIsNamed(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			assert.Regexp(t, `^Not [^:]+: "/tmp/c.png", "~/clean.csv". To keep a file, write it to the working folder`, s.ok(t, session, rig.Bash(leavesFiles)).Message)
			assert.Empty(t, s.ok(t, session, rig.Python("x = 1")).Message, "each file is named once")
			assert.Contains(t, s.ok(t, session, rig.Python(`open("/tmp/c.png", "w").write("changed")`)).Message, `: "/tmp/c.png".`)
		})
	})
}

func TestSavingOnAWorkerAndOnLandlock(t *testing.T) {
	targets := []rig.Target{{Backend: "landlock", User: rig.Ordinary(), Frontend: rig.OverMCP}, {Backend: "native", User: rig.Root, Frontend: rig.ThroughWorker}}
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		assert.Regexp(t, `^Not kept: "(/tmp|\$TMPDIR)/c.png", "~/clean.csv".`, s.Run(t, rig.Bash(leavesFiles)).Message)
		assert.Contains(t, s.Run(t, rig.Bash("echo >made; cat absent")).Message, `"absent" is not in the box. The working folder has "made".`)
		saved := s.Run(t, rig.Python(`open("/mnt/data/a.csv", "w")`))
		if s.HasNamespaces() {
			assert.Equal(t, []string{"a.csv"}, saved.Paths())
			return
		}
		assert.Contains(t, saved.Message, `has no "/mnt/data": use a relative path`)
		assert.Contains(t, s.Run(t, rig.Python(`open("/tmp/c.png", "w")`)).Message, "/tmp is closed")
	})
}

func TestCachesStayOutOfResults(t *testing.T) {
	const tools = `mkdir -p .pytest_cache/v src/__pycache__; touch .pytest_cache/v/{1..1100} src/__pycache__/m.pyc .coverage .gitignore report.txt`
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			r := s.ok(t, session, rig.Bash(tools))
			assert.Equal(t, []string{".gitignore", "report.txt"}, r.Paths())
			assert.Empty(t, r.Message)
		})
		s.ok(t, "s", rig.Bash("test -f .pytest_cache/v/1")) // pytest --last-failed needs it
	})
}

func TestToolDefinitionsAreShort(t *testing.T) {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.Configure(t, fmt.Sprintf("writable_shares = [%q]", a.Work))
	a.Setenv("SANDBOX_GO", "go")
	a.Setenv("SANDBOX_JAVA", "javac")
	client := a.MCP(t)
	var definitions []byte
	// The list is at its longest once it has the languages and apply_changes.
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		list, err := client.ListTools(t.Context(), nil)
		require.NoError(c, err)
		require.Len(c, list.Tools, 5)
		definitions, err = json.Marshal(list.Tools)
		require.NoError(c, err)
	}, rig.Patience, rig.Patience/100)
	t.Log(len(definitions), "bytes")
	assert.LessOrEqual(t, len(definitions), 6000)
}
