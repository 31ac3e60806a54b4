package http

import (
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAuditQueriesOfApprovals(t *testing.T) {
	a := newAccount(t, askAlways)
	s := a.Serve(t)
	shop, reviewer := s.As(a.AddToken(t, "shop")), s.As(a.AddToken(t, "rita", "--role", "approve", "--caller", "shop"))
	denied := submitForApproval(t, shop.For("ann"), "POST /api/execute", rig.Bash("true"))
	reviewer.Want(t, 200, "POST /api/approvals/"+denied.ApprovalID+"/deny", nil)
	resultOf(t, shop.For("ann"), denied.ID)
	withdrawn := submitForApproval(t, s.For("bob"), "POST /api/execute", rig.Bash("true"))
	s.For("bob").Want(t, 200, "POST /api/runs/"+withdrawn.ID+"/cancel", nil)

	between := url.QueryEscape(get[[]rig.Record](t, s.API, "/api/audit?user=bob")[0].Timestamp)
	for query, want := range map[string]string{
		"": "denied withdrawn", "denied=true": "denied", "approval=" + withdrawn.ApprovalID: "withdrawn", "caller=shop": "denied", "user=bob": "withdrawn",
		"approver=rita": "denied", "approver=rit": "", "since=" + between: "withdrawn", "until=" + between: "denied", "flagged=true": "",
		"verdict=deny": "denied", "frontend=HTTP": "denied withdrawn", "frontend=cli": "", "mode=permissive": "denied withdrawn", "mode=code_only": "",
	} {
		var statuses []string
		for _, record := range get[[]object](t, s.API, "/api/audit?event=approval&"+query) {
			statuses = append(statuses, record["approval_status"].(string))
		}
		assert.Equal(t, want, strings.Join(statuses, " "), query)
	}
	for _, query := range []string{"event=party", "verdict=no", "verdict=ask&denied=true", "tool=%5B", "since=soon", "cursor=x", "cursor=1-5-abc", "cursor=9-0-"} {
		s.Want(t, 400, "GET /api/audit?"+query, nil)
	}
}

func TestAuditPagesCrossRotations(t *testing.T) {
	a := newAccount(t, "mode = 'code_only'\n[audit]\nmax_size = '4KiB'\nkeep = 100")
	s := a.Serve(t)
	deny := func(user string) string {
		return rig.Decode[run](t, s.For(user).Want(t, 200, "POST /api/execute", rig.Python("eval('1')")).Body).ID
	}
	var want, got []string
	for range 30 {
		want = append(want, deny("ann"))
		deny("bob")
	}
	require.FileExists(t, a.State+"/audit.000003.jsonl")
	pages := 0
	for path := "/api/audit?user=ann&limit=5"; path != ""; pages++ {
		require.Less(t, pages, 6, "the last page has a link")
		reply := s.Want(t, 200, "GET "+path, nil)
		var page []string
		for _, record := range rig.Decode[[]rig.Record](t, reply.Body) {
			page = append(page, record.RunID)
		}
		got, path = append(page, got...), ""
		if link := regexp.MustCompile(`^<(.+)>; rel="next"$`).FindStringSubmatch(reply.Header.Get("Link")); link != nil {
			path = link[1]
		}
		for range 5 {
			deny("ann") // the log grows and rotates between pages
		}
	}
	assert.Equal(t, want, got)
}
