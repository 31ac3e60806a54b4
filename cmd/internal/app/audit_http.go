package app

import (
	"context"
	"strings"

	httpapi "sandbox/adapters/http"
	"sandbox/core"
	"sandbox/core/auditlog"
)

// auditReader serves the HTTP API's queries from the log.
func auditReader(log *auditlog.Log) httpapi.AuditReader {
	return func(ctx context.Context, q httpapi.AuditQuery, follow bool, visit func(core.Record) error) error {
		filter := auditlog.Filter{
			Tool: q.Tool, Flagged: q.Flagged, RunID: strings.ToLower(q.RunID), ApprovalID: strings.ToLower(q.ApprovalID),
			Caller: q.Caller, User: q.User, Approver: q.Approver, Event: core.Event(q.Event), Since: q.Since, Until: q.Until,
			Frontend: q.Frontend, Mode: core.Mode(q.Mode), Verdict: core.Verdict(q.Verdict),
		}
		if q.Denied {
			filter.Verdict = core.Deny
		}
		visitEntry := func(entry *auditlog.Entry) error { return visit(entry.Record) }
		query := auditlog.Query{Filter: filter, Limit: q.Limit, Follow: follow, Skipped: func(string) { q.SkipLine() }}
		if follow {
			return log.Read(ctx, query, visitEntry)
		}
		next, err := log.Page(ctx, query, q.Cursor, visitEntry)
		q.SetNextCursor(next)
		return err
	}
}
