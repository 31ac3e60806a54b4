package httpapi

import (
	"context"
	"net/http"
	"path"
	"strconv"
	"time"

	"sandbox/core"
)

// AuditQuery picks the latest records that match all of its fields.
type AuditQuery struct {
	Limit      int       `query:"limit" minimum:"1" maximum:"1000" default:"100"`
	Tool       string    `query:"tool" doc:"A tool's name, in which * stands for anything"`
	Frontend   string    `query:"frontend" doc:"The front end that took the call, such as hook, mcp or cli"`
	Mode       string    `query:"mode" enum:"permissive,restrictive,code_only"`
	Verdict    string    `query:"verdict" enum:"allow,ask,deny"`
	Denied     bool      `query:"denied" doc:"Only what the policy or a person denied"`
	Flagged    bool      `query:"flagged" doc:"Only calls that passed with a warning"`
	RunID      string    `query:"run" doc:"The start of a run's id"`
	ApprovalID string    `query:"approval" doc:"The start of an approval's id"`
	Caller     string    `query:"caller"`
	User       string    `query:"user" doc:"An end user"`
	Approver   string    `query:"approver" doc:"The name of the token or the person who decided"`
	Event      string    `query:"event" enum:"decision,approval,connection,outcome"`
	Since      time.Time `query:"since" doc:"Only records from this time on"`
	Until      time.Time `query:"until" doc:"Only records before this time"`
	Cursor     string    `query:"cursor" doc:"Continues with older records. The Link header of the previous page has it"`

	page *auditPage
}

// auditPage is what an [AuditReader] says about a page, besides its records.
type auditPage struct {
	next    string
	skipped int
}

const skippedLinesHeader = "X-Sandbox-Skipped-Lines"

// SetNextCursor lets an [AuditReader] say that there are older matches, which a query with that Cursor gives.
func (q AuditQuery) SetNextCursor(cursor string) {
	if q.page != nil {
		q.page.next = cursor
	}
}

// SkipLine lets an [AuditReader] say that it has left out a line that is not a record.
func (q AuditQuery) SkipLine() {
	if q.page != nil {
		q.page.skipped++
	}
}

// AuditReader visits records, the oldest first. With follow it continues with new ones until the context ends.
type AuditReader func(ctx context.Context, query AuditQuery, follow bool, visit func(core.Record) error) error

func (s *Server) getAudit(c *client, query *AuditQuery) error {
	if _, err := path.Match(query.Tool, ""); err != nil {
		return core.Errorf(core.ErrBadRequest, "the tool %.80q is not a pattern: write a name, with * for anything", query.Tool)
	}
	if query.Denied && query.Verdict != "" {
		return core.Errorf(core.ErrBadRequest, "denied and verdict both choose a verdict: give one of them")
	}
	if c.wantsStream() {
		return s.followAudit(c, *query)
	}
	records, size, page := []core.Record{}, 0, auditPage{}
	query.page = &page
	err := s.options.Audit(c.r.Context(), *query, false, func(record core.Record) error {
		records = append(records, record)
		if size += len(record.Code); size > int(maxBody) {
			return core.Errorf(core.ErrBadRequest, "these records contain more than %s of code: ask for fewer, or for an event stream", maxBody)
		}
		return nil
	})
	if err == nil {
		err = c.reserveResponseMemory(size)
	}
	if err != nil {
		return err
	}
	if page.skipped > 0 {
		c.w.Header().Set(skippedLinesHeader, strconv.Itoa(page.skipped))
	}
	if page.next != "" {
		parameters := c.r.URL.Query()
		parameters.Set("cursor", page.next)
		c.w.Header().Set("Link", "</api/audit?"+parameters.Encode()+`>; rel="next"`)
	}
	writeJSON(c.w, http.StatusOK, jsonType, records)
	return nil
}

func (s *Server) followAudit(c *client, query AuditQuery) error {
	if query.Cursor != "" {
		return core.Errorf(core.ErrBadRequest, "an event stream has no pages: leave out cursor, or ask for JSON")
	}
	st := s.openFeed(c)
	defer st.close()
	if err := s.options.Audit(st.ctx, query, true, func(record core.Record) error {
		st.send(event{"record", record})
		return nil
	}); err != nil && st.ctx.Err() == nil {
		st.fail(err)
	}
	return nil
}
