package app

import (
	"context"

	httpapi "sandbox/adapters/http"
	"sandbox/core"
	"sandbox/core/auditlog"
)

func auditReader(log *auditlog.Log) httpapi.AuditReader {
	return func(ctx context.Context, q httpapi.AuditQuery, follow bool, visit func(core.Record) error) error {
		query := auditlog.Query{Limit: q.Limit, Follow: follow, Filter: auditlog.Filter{Tool: q.Tool, RunID: q.RunID}}
		if q.Denied {
			query.Verdict = core.Deny
		}
		return log.Read(ctx, query, func(entry *auditlog.Entry) error { return visit(entry.Record) })
	}
}
