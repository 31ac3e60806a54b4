package httpapi

import (
	"context"
	"net/http"

	"sandbox/core"
)

// AuditQuery picks the latest records that match all of its fields.
type AuditQuery struct {
	Limit  int    `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Tool   string `query:"tool" doc:"A tool's name, in which * stands for anything"`
	Denied bool   `query:"denied"`
	RunID  string `query:"run" doc:"The start of a run's id"`
}

// AuditReader visits records, the oldest first. With follow it goes on with new ones until the context ends.
type AuditReader func(ctx context.Context, query AuditQuery, follow bool, visit func(core.Record) error) error

func (s *Server) getAudit(c *client, query *AuditQuery) error {
	if c.wantsStream() {
		st := s.openFeed(c)
		defer st.close()
		if err := s.options.Audit(st.ctx, *query, true, func(record core.Record) error {
			st.send(event{"record", record})
			return nil
		}); err != nil && st.ctx.Err() == nil {
			st.fail(err)
		}
		return nil
	}
	records, size := []core.Record{}, 0
	err := s.options.Audit(c.r.Context(), *query, false, func(record core.Record) error {
		records = append(records, record)
		if size += len(record.Code); size > int(maxBody) {
			return core.Errorf(core.ErrBadRequest, "these records hold more than %s of code: ask for fewer, or for an event stream", maxBody)
		}
		return nil
	})
	if err == nil {
		err = c.answer.take(size)
	}
	if err == nil {
		writeJSON(c.w, http.StatusOK, jsonType, records)
	}
	return err
}
