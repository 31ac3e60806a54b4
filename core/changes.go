package core

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

// The audit log's names for what is done to change sets.
const (
	applyTool   = "apply_changes"
	discardTool = "discard_changes"
	recoverTool = "recover_changes"
)

// These bound a list of paths, so that one record can't rotate the audit log. The digest covers every path.
const (
	maxRecordedPaths = 5000
	maxListSize      = 1 * MiB
)

var _ ChangeService = (*Engine)(nil)

func (c ChangeCall) sees(set ChangeSet) bool { return c.LocalUser || set.Caller == c.Caller }

// ChangeSets implements [ChangeService].
func (e *Engine) ChangeSets(ctx context.Context, call ChangeCall) ([]ChangeSet, error) {
	if e.Changes == nil {
		return []ChangeSet{}, nil
	}
	all, err := e.Changes.List(ctx)
	return orEmpty(slices.DeleteFunc(all, func(set ChangeSet) bool { return !call.sees(set) })), err
}

// ChangeSet implements [ChangeService].
func (e *Engine) ChangeSet(ctx context.Context, call ChangeCall) (ChangeSet, error) {
	if e.Changes == nil {
		return ChangeSet{}, NoChanges(call.ID)
	}
	set, err := e.Changes.Get(ctx, call.ID)
	if errors.Is(err, ErrNotFound) || err == nil && !call.sees(set) {
		return ChangeSet{}, NoChanges(call.ID)
	}
	return set, err
}

// DiffChanges implements [ChangeService].
func (e *Engine) DiffChanges(ctx context.Context, call ChangeCall, w io.Writer) error {
	set, err := e.ChangeSet(ctx, call)
	if err != nil {
		return err
	}
	return e.Changes.Diff(ctx, set.ID, w)
}

// DiscardChanges implements [ChangeService].
func (e *Engine) DiscardChanges(ctx context.Context, call ChangeCall) error {
	settings, err := e.Settings.Settings()
	if err != nil {
		return err
	}
	set, err := e.ChangeSet(ctx, call)
	if err != nil {
		return err
	}
	record := changeRecord(discardTool, settings.Mode, call.Caller, NewID()).decided(Decision{Verdict: Allow})
	record.describeChanges(set, set.Changes, nil)
	if err := e.Audit.Append(record); err != nil {
		return Errorf(ErrUnavailable, "the changes were not discarded, because that could not be recorded: %w", err)
	}
	err = e.Changes.Discard(ctx, set.ID)
	_ = e.Audit.Append(record.changeOutcome("The changes were discarded.", err)) // an error would say that they are still there
	return err
}

// RecoverChanges finishes or undoes each application of changes that was cut short. It records what it did, and gives a
// sentence about each, and about any failure, for the user.
func (e *Engine) RecoverChanges(ctx context.Context, by Caller) []string {
	if e.Changes == nil {
		return nil
	}
	done, err := e.Changes.Recover(ctx)
	notes := slices.Clone(done)
	for _, sentence := range done {
		settings, _ := e.Settings.Settings() // with a broken config the record has no mode
		record := changeRecord(recoverTool, settings.Mode, by, NewID()).changeOutcome(sentence, nil)
		record.Allowed = true
		if err := e.Audit.Append(record); err != nil {
			notes = append(notes, fmt.Sprintf("That could not be recorded: %v.", err))
		}
	}
	if err != nil && ctx.Err() == nil {
		notes = append(notes, fmt.Sprintf("Changes that were only partly applied could not be finished or undone: %v.", err))
	}
	return notes
}

// recoverFor is RecoverChanges before a call. The changes may be anyone's, so only the local user is told their ids and paths.
func (e *Engine) recoverFor(ctx context.Context, by Caller, localUser bool) []string {
	notes := e.RecoverChanges(ctx, by)
	if localUser || len(notes) == 0 {
		return notes
	}
	return []string{"Applying some earlier changes was cut short: the user can read in the audit log what was done about it."}
}

func changeRecord(tool string, mode Mode, caller Caller, id string) Record {
	return Record{Tool: tool, Mode: mode, Event: EventDecision, RunID: id, Frontend: caller.Frontend, Caller: caller.Name, User: caller.User}
}

func (r *Record) describeChanges(set ChangeSet, paths, protected []Change) {
	r.Session, r.Subject, r.Digest, r.Changes = set.Session, set.ID, set.Digest, summarizeChanges(set, paths, protected, maxRecordedPaths)
}

func (r Record) changeOutcome(done string, err error) Record {
	r.Event, r.Verdict, r.Flagged, r.ApprovalStatus, r.Changes = EventOutcome, "", false, "", nil
	if r.Outcome, r.Reason = string(StatusOK), done; err != nil {
		r.Outcome, r.Reason = "failed", err.Error()
	}
	return r
}

func summarizeChanges(set ChangeSet, paths, protected []Change, most int) *ChangeSummary {
	summary := &ChangeSummary{ID: set.ID, Digest: set.Digest, Folders: set.Folders, Paths: firstChanges(paths, most), Protected: firstChanges(protected, most)}
	summary.More = len(paths) - len(summary.Paths) + len(protected) - len(summary.Protected)
	return summary
}

func firstChanges(changes []Change, most int) []Change {
	var size Size
	for i, change := range changes {
		encoded, _ := json.Marshal(change) // two strings can't fail
		if size += Size(len(encoded)); i == most || size > maxListSize {
			return changes[:i]
		}
	}
	return changes
}
