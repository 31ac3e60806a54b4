package console

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// pending is the result of a run that needs an approval.
type pending struct {
	ID         string
	ApprovalID string `json:"approval_id"`
}

func (p tab) showApproval(id string) {
	p.t.Helper()
	p.until("(location.hash = %q, true)", "#approvals/"+id)
	p.shows("#approval", id)
}

func TestApprovalsShowHowTheyEnded(t *testing.T) {
	s := serve(t, "approval = 'always'")
	page := s.open(t)
	ask := func(api rig.API, code string) pending {
		t.Helper()
		asked := rig.Decode[pending](t, api.Want(t, 202, "POST /api/execute", rig.Bash(code)).Body)
		page.click("#approvals-tab")
		page.shows("#approval", code, asked.ApprovalID)
		page.shows("#inbox .name", code)
		page.shows("#decision-state", "run once, starting now")
		return asked
	}
	endsAs := func(texts ...string) {
		t.Helper()
		page.shows("#decision-state", texts...)
		page.lacks("#decision-state .good")
		page.lacks("#decision button:not([hidden])")
	}

	// Once its run has been told, a denial has the same state as an approval that was used.
	denied := ask(s.process.API, "echo first")
	page.click("#deny")
	s.process.Stream(t, "GET /api/runs/"+denied.ID, nil).Until(t, "result", "denied")
	page.reload()
	endsAs("Denied by admin")
	page.shows("#approval", denied.ApprovalID, "deleted when this request ended")
	assert.NotContains(t, s.process.Want(t, 200, "GET /api/approvals/"+denied.ApprovalID, nil).Body, "echo first", "not even a line of the code is kept")

	s.process.Want(t, 200, "POST /api/runs/"+ask(s.process.API, "echo second").ID+"/cancel", nil)
	endsAs("Withdrawn by admin", "The run was cancelled.")
	page.reload()
	endsAs("Withdrawn by admin", "The run was cancelled.")

	ask(s.process.As(s.AddToken(t, "shop")), "echo third")
	require.Zero(t, s.CLI(t, "token", "revoke", "shop").ExitCode)
	endsAs("Withdrawn", "token was revoked")

	require.Zero(t, s.CLI(t, "approvals", "deny", ask(s.process.API, "echo fourth").ApprovalID).ExitCode)
	endsAs("Denied by", "(cli)")

	s.Configure(t, "approval = 'always'\napproval_expiry = '1s'")
	page.showApproval(rig.Decode[pending](t, s.CLI(t, "run", "--json", "-l", "bash", "-c", "echo fifth").Stdout).ApprovalID)
	endsAs("Expired 1s after it was asked for: nobody had decided")

	page.showApproval("nosuchid")
	page.lacks("#decision")
	page.click("#audit-tab")
	page.shows("#records", "Withdrawn", "Denied", "Expired")
}

func TestApprovalThatNobodyWaitsFor(t *testing.T) {
	s := serve(t, "approval = 'always'")
	s.Wrapper = []string{"setsid", "--wait"} // keeps sandbox from the terminal of whoever runs the tests
	script := s.Write(t, s.Work+"/nightly.sh", "echo $REGION")
	folder := s.Write(t, s.Work+"/data/a.csv", "")[:len(s.Work+"/data")]
	send := func() rig.Output {
		return s.CLI(t, "run", "--json", "--memory", "300MiB", "--disk", "20MiB", "--timeout", "77", "--cpu-time", "66",
			"--max-output", "2KiB", "--env", "REGION=north", "--mount", folder+":/data", script)
	}
	id := rig.Decode[pending](t, send().Stdout).ApprovalID
	page := s.open(t)
	page.click("#approvals-tab")
	page.shows("#inbox", "nightly.sh", id, "Nobody waits")
	page.shows("#approval", "nightly.sh", id, "300 MiB", "20 MiB", "77 s", "66 s", "KiB of each stream", "processes", `REGION="north"`, folder+", at /data")
	page.shows("#decision-state", "Nobody is waiting", "when it is sent again")
	page.click("#approve")
	page.shows("#decision-state", "Approved by admin", "not been used yet")
	page.click("#withdraw")
	page.shows("#decision-state", "Withdrawn by admin")

	again := rig.Decode[pending](t, send().Stdout).ApprovalID
	require.NotEqual(t, id, again)
	page.click("#inbox button")
	page.shows("#approval", again)
	page.click("#approve")
	page.shows("#withdraw")
	assert.Contains(t, send().Stdout, `north\n`)
	page.shows("#decision-state", "Approved and used")
	page.lacks("#withdraw")
}
