package auditlog

import "sandbox/core"

// Normalize gives a record as the current release would have written it. The first release gave an approval's record no
// status and no verdict, and flagged every approved run.
func Normalize(r core.Record) core.Record {
	if r.ApprovalStatus != "" {
		return r
	}
	switch {
	case r.Event == core.EventApproval && r.Allowed:
		r.ApprovalStatus = core.ApprovalApproved
	case r.Event == core.EventApproval:
		r.ApprovalStatus, r.Verdict = core.ApprovalDenied, core.Deny
	case r.Flagged && r.ApprovalID != "" && r.Reason == "Approved by "+r.Approver+".":
		r.Flagged = false
	}
	return r
}
