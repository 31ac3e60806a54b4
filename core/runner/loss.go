package runner

import (
	"fmt"
	"reflect"
	"slices"
	"time"

	"sandbox/core"
)

// lossCause says why a session lost its variables. It completes a sentence after "because".
type lossCause string

const (
	causeRestart              lossCause = "the last call went to another sandbox process (each command starts a new one, as does the restart of a server)"
	causeClosed               lossCause = "another process closed the session"
	causeExpired              lossCause = "the session expired"
	causePackages             lossCause = "the session's packages changed"
	causePackagesElsewhere    lossCause = "another process changed the session's packages"
	causeEnvironment          lossCause = "the session's environment changed"
	causeLimits               lossCause = "the session's limits changed"
	causeMounts               lossCause = "the session's mounts changed"
	causeStale                lossCause = "a mounted folder changed in a way that needed a new box"
	causeChanges              lossCause = "the session's changes to its mounts were applied, discarded or added to elsewhere, which needs a new box"
	causeContext              lossCause = "the call's env or workdir changed, which this language's interpreter takes only when it starts"
	causePlugin               lossCause = "the language's plugin was replaced by a different version"
	causeCrash                lossCause = "the interpreter crashed or exited"
	causeCrashWhileIdle       lossCause = "the interpreter crashed or was killed between calls"
	causeLimitWhileIdle       lossCause = "the interpreter exceeded a limit between calls"
	causeOutOfMemory          lossCause = "the interpreter ran out of memory"
	causeOutOfMemoryElsewhere lossCause = "the session ran out of memory during a call in another language"
	causeKilledElsewhere      lossCause = "the interpreter was killed during a call in another language"
	causeOverDisk             lossCause = "a call exceeded the disk limit"
	causeTimeout              lossCause = "the interpreter did not stop at a call's timeout and was killed"
	causeCancelled            lossCause = "the interpreter was stopped when a call was cancelled"
	causeUnsaved              lossCause = "a call's files could not be saved"
	causeBoxFailed            lossCause = "the interpreter's box failed during a call"
)

func causeIdle(limit time.Duration) lossCause {
	return lossCause(fmt.Sprintf("the interpreter was idle for more than %s (sessions.idle)", limit))
}

func causeEvicted(limit int) lossCause {
	return lossCause(fmt.Sprintf("the interpreter was evicted to make room for another session (sessions.max_live is %d)", limit))
}

// causeOf explains an interpreter that did not survive a call with this status.
func causeOf(status core.Status) lossCause {
	switch status {
	case core.StatusOutOfMemory:
		return causeOutOfMemory
	case core.StatusTimeout:
		return causeTimeout
	case core.StatusCancelled:
		return causeCancelled
	default:
		return causeCrash
	}
}

// beforeCall is the note for a loss that happened before the call.
func (c lossCause) beforeCall() string {
	files := "Its files were kept."
	if c == causeClosed || c == causeExpired {
		files = "Its files were deleted too."
	}
	return fmt.Sprintf("The session's variables from earlier calls were gone, because %s. %s", c, files)
}

// duringCall is the note for a loss that happened in the call.
func (c lossCause) duringCall() string {
	return fmt.Sprintf("The session's variables are lost, because %s. Its saved files are kept.", c)
}

// causeOfBystander explains an interpreter that ended during a call in another language.
func causeOfBystander(outcome core.Outcome) lossCause {
	if outcome.OutOfMemory {
		return causeOutOfMemoryElsewhere
	}
	return causeKilledElsewhere
}

// change says why the box can't serve a job of the shape. It is empty if the box can.
func (b *sessionBox) change(next boxShape) lossCause {
	old, language := b.shape, next.Language.Describe()
	has := b.installed[language.Plugin].language
	switch {
	// A grant that was removed from the config must not live on in an old box.
	case environmentKey(old) != environmentKey(next.Shape) || !reflect.DeepEqual(old.Modules, next.Modules):
		return causeEnvironment
	case old.Resources != next.Resources:
		return causeLimits
	case !slices.Equal(old.Mounts, next.Mounts) || (len(next.Mounts) > 0 && fmt.Sprint(old.Hidden) != fmt.Sprint(next.Hidden)):
		return causeMounts
	case projectKey(old) != projectKey(next.Shape):
		return causeMounts
	case has.Revision != language.Revision && !reflect.DeepEqual([]any{has.Toolchain, has.Image}, []any{language.Toolchain, language.Image}):
		return causePlugin
	}
	for plugin, has := range b.installed {
		if (plugin == language.Plugin || next.needsAllPackages()) && !slices.Equal(has.packages, next.packages[plugin]) {
			return causePackages
		}
	}
	return ""
}

// environmentKey leaves out the description, which does not reach a box, and the packages, which the shape lists.
func environmentKey(shape core.Shape) string {
	environment := shape.Environment
	environment.Description, environment.Packages = "", nil
	return fmt.Sprint(environment)
}

// sameInterpreter looks past the revision, which changes whenever the plugin's file is written, to what the plugin puts
// in a box.
func sameInterpreter(a, b *core.Description) bool {
	return a.Revision == b.Revision || reflect.DeepEqual([]any{a.Worker, a.Toolchain, a.Image}, []any{b.Worker, b.Toolchain, b.Image})
}
