// Package changes tests reviewing and applying what runs did to their edit mounts, through every front end.
package changes

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

type object = map[string]any

type change struct{ Path, Kind string }

// result has the fields of a run's result and of an application's.
type result struct {
	Status, Stdout, Stderr, Message, Diff string
	Changes, Applied, Protected           []change
	MoreChanges                           int    `json:"more_changes"`
	ChangesID                             string `json:"changes_id"`
	ApprovalID                            string `json:"approval_id"`
	RemainingID                           string `json:"remaining_id"`
}

// project is an account with a folder that holds a.txt and b.txt.
type project struct {
	*rig.Account
	dir string
}

// newProject makes the test parallel. The folder is a writable share.
func newProject(t *testing.T, mode string) project {
	t.Parallel()
	a := rig.NewAccount(t, rig.Ordinary())
	a.NeedNative(t)
	return addProject(t, a, mode)
}

func addProject(t *testing.T, a *rig.Account, mode string) project {
	p := project{a, a.Work + "/project"}
	a.Write(t, p.dir+"/a.txt", "old\n")
	a.Write(t, p.dir+"/b.txt", "doomed\n")
	p.share(t, "writable_shares", mode)
	// A session of its own keeps sandbox from the terminal of whoever runs the tests.
	a.Wrapper = []string{"setsid", "--wait"}
	return p
}

func (p project) share(t *testing.T, key, mode string) {
	p.Configure(t, fmt.Sprintf("mode = %q\n%s = [%q]\n", mode, key, p.dir))
}

func (p project) request(code string) object {
	return object{"language": "bash", "code": code, "mounts": []object{{"from": p.dir, "mode": "edit"}}, "workdir": p.dir}
}

// edit runs a script on the project from the command line, and gives the id of its changes.
func (p project) edit(t *testing.T, code string, flags ...string) string {
	t.Helper()
	out := p.CLI(t, append([]string{"run", "--json", "-l", "bash", "--mount", p.dir + ":edit", "--workdir", p.dir, "-c", code}, flags...)...)
	require.Zero(t, out.ExitCode, "%s%s", out.Stdout, out.Stderr)
	id := rig.Decode[result](t, out.Stdout).ChangesID
	require.NotEmpty(t, id, out.Stdout)
	return id
}

func (p project) apply(t *testing.T, args ...string) result {
	t.Helper()
	out := p.CLI(t, append([]string{"changes", "apply", "--json"}, args...)...)
	require.NotEmpty(t, out.Stdout, out.Stderr)
	return rig.Decode[result](t, out.Stdout)
}

func (p project) decide(t *testing.T, decision, id string) {
	t.Helper()
	out := p.CLI(t, "approvals", decision, id)
	require.Zero(t, out.ExitCode, out.Stderr)
}

// read gives "absent" for a file that is not there.
func (p project) read(name string) string {
	data, err := os.ReadFile(p.dir + "/" + name)
	if err != nil {
		return "absent"
	}
	return string(data)
}

// recorded gives each record of a tool as its event and its result.
func (p project) recorded(t *testing.T, tool string) (steps, lines []string) {
	for _, record := range p.Audit(t) {
		if record.Tool == tool {
			fields := rig.Decode[struct {
				Verdict string
				Status  string `json:"approval_status"`
			}](t, record.Line)
			if record.Event == "approval" {
				fields.Verdict = fields.Status
			}
			steps, lines = append(steps, record.Event+" "+fields.Verdict+record.Outcome), append(lines, record.Line)
		}
	}
	return steps, lines
}

func call(t *testing.T, client rig.MCP, tool string, arguments object) (r result) {
	t.Helper()
	require.NoError(t, client.Call(t.Context(), tool, arguments, &r))
	return r
}
