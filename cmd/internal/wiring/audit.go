package wiring

import "sandbox/core/auditlog"

func (s *System) auditLog() *auditlog.Log {
	var options auditlog.Options
	if c, err := s.Config.Load(); err == nil {
		options.Sync = c.Audit.Sync
	}
	return auditlog.New(s.path("audit.jsonl"), options)
}
