package console

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

var logStart = time.Date(2025, 3, 1, 12, 0, 0, 0, time.Local)

// writeLongLog writes 2,200 records, a minute apart, to four rotated files. Thirty runs among them needed an approval.
func writeLongLog(t *testing.T, s server) {
	t.Helper()
	var file strings.Builder
	for i := range 2200 {
		record := map[string]any{
			"timestamp": logStart.Add(time.Duration(i) * time.Minute).UTC(), "reason": fmt.Sprint("Record ", i), "mode": "permissive",
			"event": "decision", "verdict": "allow", "allowed": true, "flagged": i%31 == 0, "frontend": "hook",
			"tool": []string{"Read", "Bash", "mcp__github__search", "odd[tool"}[i%4], "caller": []string{"ann", "o'neil", "ann b"}[i%3],
		}
		if run, step := i/70, i%70; run < 30 && step < 4 {
			record["tool"], record["frontend"], record["caller"], record["user"] = "run_code", "http", "shop", fmt.Sprint("visitor", run%5)
			record["run_id"], record["approval_id"] = fmt.Sprintf("run%02dxxxxxxxxxxx", run), fmt.Sprintf("ask%02dxxxxx", run)
			record["event"] = []string{"decision", "approval", "decision", "outcome"}[step]
			record["verdict"] = []string{"ask", "", "allow", ""}[step]
			record["approver"] = []string{"", []string{"rita (http)", "ritas (cli)"}[run%2]}[min(step, 1)]
		} else if i%9 == 0 {
			record["verdict"], record["allowed"] = "deny", false
		}
		require.NoError(t, json.NewEncoder(&file).Encode(record))
		if (i+1)%550 == 0 {
			s.Write(t, fmt.Sprintf("%s/audit.%06d.jsonl", s.State, (i+1)/550), file.String())
			file.Reset()
		}
	}
}

// records waits for the audit view's page, and gives each row's time and reason.
func (p tab) records() []string {
	p.t.Helper()
	p.until("%s.ariaBusy === 'false'", find("#records"))
	return get(p, chromedp.Evaluate[[]string](`[...document.querySelectorAll("#records tbody tr:first-child")].map(
		(row) => row.querySelector("time").dateTime + " " + row.lastChild.textContent)`))
}

// allRecords pages to the end of the log.
func (p tab) allRecords() []string {
	p.t.Helper()
	all := p.records()
	for strings.Contains(p.text("#audit-summary"), "older ones") {
		p.click("#audit-older")
		all = append(all, p.records()...)
	}
	return all
}

// printed gives the records that a command line prints, in the form and order of [tab.records].
func (s server) printed(t *testing.T, command string) []string {
	t.Helper()
	out := s.Exec(t, "", "sh", "-c", s.Bin+"/"+command+" --json")
	require.Zero(t, out.ExitCode, out.Stderr)
	all := []string{}
	for line := range strings.Lines(out.Stdout) {
		record := rig.Decode[rig.Record](t, line)
		all = append(all, record.Timestamp+" "+record.Reason)
	}
	slices.Reverse(all)
	return all
}

func TestAuditViewEqualsTheCommand(t *testing.T) {
	s := serve(t, "[audit]\nmax_size = '4KiB'\nkeep = 100")
	writeLongLog(t, s)
	page := s.open(t)
	page.click("#audit-tab")
	page.shows("#records thead", "Time", "Result", "Tool", "Caller", "Run", "Approval", "Reason")
	page.shows("#audit-summary", "Records 1–100. There are older ones.")

	// Records that arrive while the person is paging, and the rotation that they cause, move nothing.
	want := s.printed(t, "sandbox audit --limit 0")
	page.click("#audit-older")
	assert.Equal(t, want[100:200], page.records())
	for range 6 {
		s.process.Want(t, 200, "POST /api/execute", rig.Bash("true"))
	}
	require.FileExists(t, s.State+"/audit.000005.jsonl")
	page.click("#audit-older")
	assert.Equal(t, want[200:300], page.records())
	page.click("#audit-newer")
	assert.Equal(t, want[100:200], page.records())

	page.pick("#audit-limit", "500")
	assert.Equal(t, s.printed(t, "sandbox audit --limit 0"), page.allRecords())
	page.shows("#audit-summary", "Records 2,001–2,212 of 2,212.")

	for _, c := range []struct {
		controls map[string]string
		flags    string
		count    int
	}{
		{map[string]string{"event": "approval"}, "--event approval", 30},
		{map[string]string{"event": "approval", "approver": "rita"}, "--event approval --approver rita", 15},
		{map[string]string{"tool": "GitHub"}, "--tool mcp__github__search", 520},
		{map[string]string{"tool": "d[t", "caller": "o'neil"}, `--tool 'odd\[tool' --caller "o'neil"`, 173},
		{map[string]string{"since": "2025-03-01T21:00", "until": "2025-03-01T22:00"}, "--since '2025-03-01 21:00' --until '2025-03-01 22:00'", 60},
		{map[string]string{"verdict": "deny", "caller": "ann", "frontend": "hook"}, "--denied --caller ann", 231},
		{map[string]string{"verdict": "flagged"}, "--flagged", 71},
		{map[string]string{"user": "visitor3", "verdict": "ask"}, "--user visitor3 --verdict ask", 6},
		{map[string]string{"caller": "nobody"}, "--caller nobody", 0},
	} {
		for name, value := range c.controls {
			page.pick("#audit-"+name, value)
		}
		want := s.printed(t, "sandbox audit --limit 0 "+c.flags)
		assert.Len(t, want, c.count, c.flags)
		assert.Equal(t, want, page.allRecords(), c.flags)
		assert.Equal(t, want, s.printed(t, page.text("#audit-command")), "the command that the view shows for %s", c.flags)
		page.click("#audit-clear")
		page.lacks("#audit-filtered")
	}
}

func TestAuditLinksRunsAndApprovals(t *testing.T) {
	s := serve(t, "approval = 'always'")
	page := s.open(t)
	page.click("#audit-tab")
	page.shows("#audit-summary", "No records match.")
	s.process.Want(t, 202, "POST /api/execute", rig.Bash("echo other"))
	page.click("#records tbody button")
	page.shows("#records .whole", `"timeout_seconds"`)

	asked := rig.Decode[pending](t, s.process.Want(t, 202, "POST /api/execute", rig.Bash("true")).Body)
	s.process.Want(t, 200, "POST /api/approvals/"+asked.ApprovalID+"/approve", nil)
	page.shows("#records", "Success")
	page.shows("#records .whole") // new records leave it open

	page.click("#records .run a")
	page.shows("#audit-command", "--run "+asked.ID)
	page.shows("#audit-summary", "of 4.")
	page.click("#records .approval a")
	page.reload()
	page.shows("#audit-command", "--approval "+asked.ApprovalID)
	assert.Equal(t, s.printed(t, "sandbox audit --approval "+asked.ApprovalID), page.records())
	page.click("#records tbody:last-child button")
	page.click("#records .whole a")
	page.shows("#decision-state", "Approved by admin", "Used by the run "+asked.ID)
	page.click("#approval-body a")
	page.shows("#audit-command", "--approval "+asked.ApprovalID)
}

func TestAuditViewWarnsOfDamagedLines(t *testing.T) {
	s := serve(t, "")
	const torn = `{"timestamp":"2025-` + "\n"
	ten := strings.Repeat(`{"timestamp":"2025-03-01T12:00:00Z","tool":"Read","allowed":true}`+"\n", 10)
	s.Write(t, s.State+"/audit.000001.jsonl", torn+torn+ten+ten+torn+ten)
	page := s.open(t)
	page.click("#audit-tab")
	page.shows("#audit-skipped", "3 torn or damaged lines", "sandbox audit verify")

	page.pick("#audit-limit", "10")
	assert.Len(t, page.records(), 10)
	page.lacks("#audit-skipped:not([hidden])")
	page.click("#audit-older")
	page.shows("#audit-skipped", "a torn or damaged line")
	page.click("#audit-older")
	page.shows("#audit-skipped", "2 torn or damaged lines")

	page.fill("#audit-tool", "nothing")
	page.shows("#audit-summary", "No records match.")
	page.shows("#audit-skipped", "3 torn or damaged lines")
}
