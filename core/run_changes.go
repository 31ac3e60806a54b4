package core

import (
	"fmt"
	"slices"
)

// trackChanges connects a task's edit mounts to the change store. It gives nil for a task that has none.
func (e *Engine) trackChanges(t *task) (ChangeTracker, error) {
	mounts := slices.DeleteFunc(slices.Clone(t.mounts), func(mount HostMount) bool { return !mount.Edit })
	switch {
	case len(mounts) == 0:
		return nil, nil //nolint:nilnil // most jobs have no tracker
	case e.Changes == nil:
		return nil, errNoChangeStore
	}
	return e.Changes.Track(TrackedJob{Caller: t.Caller, Session: t.Session, Mounts: mounts, Hidden: t.job.Hidden, IncludeIgnored: t.box.IncludeIgnored}), nil
}

var errNoChangeStore = Errorf(ErrUnsuited, "this engine has nowhere to keep changes: mount the folder for reading, or set the engine's Changes")

// withChanges adds what the task's tracker stored.
func (t *task) withChanges(result Result) Result {
	if t.job.Changes == nil {
		return result
	}
	set, notes := t.job.Changes.Collected()
	result.Changes, result.ChangesID = set.Changes, set.ID
	result.Message = sentences(append([]string{result.Message}, notes...)...)
	writable := t.settings.writableFolders()
	result.OnlyUserApplies = !t.LocalUser && slices.ContainsFunc(set.Changes, func(change Change) bool { return !writable.contain(change.Path) })
	if result.OnlyUserApplies {
		result.Message = sentences(result.Message, fmt.Sprintf("The changes are outside the writable shares, so only the user can apply them: "+
			"with `sandbox changes apply %s`, or by adding their folder to writable_shares in config.toml.", set.ID))
	}
	return result
}
