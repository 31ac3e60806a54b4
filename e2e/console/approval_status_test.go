package console

import (
	"testing"

	"sandbox/e2e/rig"
)

func TestApprovalsShowHowTheyEnded(t *testing.T) {
	type pending struct {
		ID         string
		ApprovalID string `json:"approval_id"`
	}
	s := serve(t, "approval = 'always'")
	page := s.open(t)
	show := func(id string) {
		t.Helper()
		page.until("(location.hash = %q, true)", "#approvals/"+id)
	}
	ask := func(code string) pending {
		t.Helper()
		asked := rig.Decode[pending](t, s.process.Want(t, 202, "POST /api/execute", rig.Bash(code)).Body)
		show(asked.ApprovalID)
		page.shows("#approval", code)
		page.shows("#decision-state", "run once")
		return asked
	}

	denied := ask("echo first")
	s.process.Want(t, 200, "POST /api/approvals/"+denied.ApprovalID+"/deny", nil)
	page.shows("#decision-state .bad", "Denied")

	withdrawn := ask("echo second")
	s.process.Want(t, 200, "POST /api/runs/"+withdrawn.ID+"/cancel", nil)
	page.shows("#decision-state", "Withdrawn by admin", "The run was cancelled.")
	page.lacks("#decision-state .good")
	page.lacks("#approve")

	// Once its run has been told, a denial has the same state as an approval that was used.
	s.process.Stream(t, "GET /api/runs/"+denied.ID, nil).Until(t, "result", "denied")
	show(denied.ApprovalID)
	page.shows("#decision-state", "Denied by admin")
	page.lacks("#decision-state .good")

	show(rig.Decode[pending](t, s.CLI(t, "run", "--json", "-l", "bash", "-c", "echo third").Stdout).ApprovalID)
	page.shows("#decision-state", "Nobody is waiting")

	page.click("#audit-tab")
	page.until(`[...document.querySelectorAll("#records .badge")].some((badge) => badge.textContent === "Withdrawn")`)
}
