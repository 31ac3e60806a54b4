package core

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
)

// record writes a run's decision. If it fails, the code must not run.
func (e *Engine) record(decision Record) error {
	if err := e.Audit.Append(decision); err != nil {
		return Errorf(ErrUnavailable, "the code was not run, because it could not be recorded: %w", err)
	}
	return nil
}

// about ties a decision to its approval.
func (r Record) about(approval Approval) Record {
	r.ApprovalID, r.Approver, r.ApprovalStatus = approval.ID, approval.DecidedBy, approval.Status
	return r
}

// approvedBy ties a decision to the approval that it uses.
func (r Record) approvedBy(approval Approval, warnings []string) Record {
	approval.Status = ApprovalUsed
	r.Reason = sentences(append([]string{"Approved by " + approval.DecidedBy + "."}, warnings...)...)
	return r.about(approval)
}

func (t *task) record(decision Decision) Record {
	record := Record{
		Tool: runTool, Mode: t.settings.Mode, Event: EventDecision,
		Frontend: t.Caller.Frontend, Caller: t.Caller.Name, User: t.Caller.User,
		RunID: t.ID, Language: t.language.Describe().Name, Digest: digest(t.source.Data), Session: t.Session,
		Box: &BoxRecord{LimitFacts: t.limitFacts(), Mounts: t.allMounts(), From: t.copied, Env: slices.Sorted(maps.Keys(t.Env)), Workdir: t.workdir, Terminal: t.Terminal != nil, Cases: len(t.Cases)},
	}
	if t.awake != nil && t.awake.command != nil {
		record.Tool, record.Box.OpenStdin = commandTool, t.hasOpenStdin()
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
	record.Event, record.Verdict, record.Flagged, record.Code, record.ApprovalStatus = EventOutcome, "", false, "", ""
	record.Box = nil
	if err != nil {
		record.Outcome, record.Reason = "failed", err.Error()
		return record
	}
	record.Outcome, record.Reason = string(result.Status), sentences(fmt.Sprintf("Ended with exit code %d.", result.ExitCode), result.CasesSummary())
	if result.ChangesID != "" {
		record.Changes = &ChangeSummary{ID: result.ChangesID}
	}
	record.ExitCode, record.Backend, record.DurationMS = &result.ExitCode, result.Backend, result.DurationMS
	return record
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return "sha256:" + hex.EncodeToString(sum[:])
}
