package system

import (
	"math"
	"path/filepath"

	"sandbox/core/auditlog"
	"sandbox/core/config"
)

// AuditLog returns the audit log of a home folder. Reading it needs no [System].
func AuditLog(source *config.Source) *auditlog.Log {
	return auditlog.NewLive(filepath.Join(source.Home(), "audit.jsonl"), func() auditlog.Options {
		c, err := source.Recent()
		if err != nil {
			// A mistake in config.toml must not delete log files that the user wants to keep.
			return auditlog.Options{MaxSize: math.MaxInt64}
		}
		return auditlog.Options(c.Audit)
	})
}
