package app

import (
	"cmp"
	"fmt"
	"io"
	"strings"
	"time"

	"sandbox/core"
)

// The widths are fixed so that rows can be printed as they come. A longer cell pushes the rest of its row along.
const auditRow = "%-19s  %-6s  %-11s  %-22s  %-13s  %-8s  %s\n"

func printAuditRow(w io.Writer, r core.Record, first bool) error {
	if first {
		fmt.Fprintf(w, auditRow, "TIME", "FROM", "MODE", "TOOL", "RESULT", "RUN", "DETAIL")
	}
	result := cmp.Or(r.Outcome, string(r.Verdict))
	if r.Event == core.EventApproval {
		result = string(r.ApprovalStatus)
	}
	if r.Flagged {
		result = "flagged"
	}
	detail := cell(r.Reason, 200)
	if r.ApprovalID != "" {
		detail = cell("approval "+r.ApprovalID+" "+string(r.ApprovalStatus), 40) + " | " + detail
	}
	if subject := cmp.Or(r.Subject, r.Language); subject != "" {
		detail = cell(subject, 80) + " | " + detail
	}
	_, err := fmt.Fprintf(w, auditRow, r.Timestamp.Local().Format(time.DateTime), cell(r.Frontend, 20), cell(string(r.Mode), 20),
		cell(r.Tool, 80), cell(result, 20), cell(fmt.Sprintf("%.8s", r.RunID), 8), detail)
	return err
}

// cell makes any text safe for a terminal, and keeps that many of its characters.
func cell(text string, most int) string {
	kept := fmt.Sprintf("%.*s", most, text)
	if len(kept) < len(text) {
		kept += "…"
	}
	return cmp.Or(strings.TrimSpace(core.Printable(kept)), "-")
}
