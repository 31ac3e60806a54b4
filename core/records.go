package core

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

func (t *task) record(decision Decision, approval Approval) Record {
	record := Record{
		Tool: runTool, Mode: t.settings.Mode, Event: EventDecision,
		Frontend: t.Caller.Frontend, Caller: t.Caller.Name, User: t.Caller.User, ApprovalID: approval.ID, Approver: approval.DecidedBy,
		RunID: t.ID, Language: t.language.Describe().Name, Digest: digest(t.source.Data),
	}
	if t.settings.KeepCode {
		record.Code = string(t.source.Data)
	}
	return record.decided(decision)
}

func (r Record) decided(decision Decision) Record {
	r.Allowed, r.Verdict, r.Reason = decision.Verdict == Allow, decision.Verdict, sentences(decision.Reasons...)
	if r.Allowed {
		r.Flagged, r.Reason = len(decision.Warnings) > 0, sentences(decision.Warnings...)
	}
	if r.Reason == "" {
		r.Reason = fmt.Sprintf("Allowed in %s mode.", r.Mode)
	}
	return r
}

// outcomeRecord leaves out the result's message, which can quote what the program printed.
func outcomeRecord(record Record, result Result, err error) Record {
	record.Event, record.Verdict, record.Flagged, record.Code = EventOutcome, "", false, ""
	if err != nil {
		record.Outcome, record.Reason = "failed", err.Error()
		return record
	}
	record.Outcome, record.Reason = string(result.Status), fmt.Sprintf("Ended with exit code %d.", result.ExitCode)
	record.ExitCode, record.Backend, record.DurationMS = &result.ExitCode, result.Backend, result.DurationMS
	return record
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
