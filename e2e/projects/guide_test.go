package projects

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestTheGuidesCommands(t *testing.T) {
	p := asUser(t)
	p.Setenv("PATH", p.Bin+":/usr/bin:/bin")
	p.FakeClaude(t, `[ "$1" != --version ] || echo '2.1.300 (Claude Code)'`)
	guide, err := os.ReadFile(rig.Checkout("docs", "projects.md"))
	require.NoError(t, err)
	var id, printed string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(guide), -1) {
		out := p.Exec(t, "", "bash", "-ec", strings.ReplaceAll(block[1], " ID\n", " "+id+"\n"))
		require.Zero(t, out.ExitCode, "%s\n%s%s", block[1], out.Stdout, out.Stderr)
		if match := regexp.MustCompile(`changes show ([\w-]+)`).FindStringSubmatch(out.Stderr); match != nil {
			id = match[1]
		}
		p.Work, printed = p.root+"/demo", printed+out.Stdout
	}
	assert.Contains(t, printed, "+    def test_sum(self): self.assertEqual(1 + 1, 2)")
	assert.Contains(t, p.host(t, "cat test_sum.py"), "1 + 1")
	assert.NoFileExists(t, p.Work+"/notes.txt")
}
