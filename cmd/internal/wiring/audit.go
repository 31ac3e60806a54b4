package wiring

import (
	"math"
	"path/filepath"

	"sandbox/core/auditlog"
	"sandbox/core/config"
)

// AuditLog is the log of a home folder.
func AuditLog(source *config.Source) *auditlog.Log {
	return auditlog.NewLive(filepath.Join(source.Home(), "audit.jsonl"), func() auditlog.Options {
		c, err := source.Load()
		if err != nil {
			// A slip in config.toml must not drop files that it asks to keep.
			return auditlog.Options{MaxSize: math.MaxInt64}
		}
		return auditlog.Options(c.Audit)
	})
}

func (s *System) auditLog() *auditlog.Log { return AuditLog(s.Config) }
