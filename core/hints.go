package core

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// hintWindow is how much of the end of stderr is searched for the cause of a failure.
const hintWindow = 2048

const readOnlyMountAdvice = "Mounts are read-only: write to the working folder, which is " + workFolder + ". To change a copy of a mount, give it the mode edit."

// systemHints are the C library's words, and so the same in every language.
var systemHints = []Hint{
	{`(?i)no space left on device|file too large|disk quota exceeded`, "disk"},
	{`(?i)resource temporarily unavailable|\bEAGAIN\b`, "processes"},
	{`(?i)cannot allocate memory`, "memory"},
	{`(?i)network is unreachable|failure in name resolution|name or service not known|could not resolve host|ENETUNREACH|EAI_AGAIN|ENOTFOUND`, "network"},
	{`(?i)read-only file system`, "read-only"},
	{`(?i)/tmp/.*permission denied|permission denied.*/tmp/`, "closed-tmp"},
}

// explain says why a job did not succeed and what to try.
func (t *task) explain(outcome Outcome, stderr string) string {
	var limitHit string
	if outcome.OutOfProcesses {
		limitHit = t.advise("processes", "")
	}
	if outcome.OutOfDisk {
		limitHit = t.advise("disk", "")
	}
	if outcome.InBuild && (outcome.Status == StatusTimeout || outcome.Status == StatusOutOfMemory) {
		return fmt.Sprintf("The compiler was stopped at its limits of %s and %s. Simplify the code, or raise limits.build_timeout and build_memory in config.toml.",
			t.limits.Build.Timeout, t.limits.Build.Memory)
	}
	switch outcome.Status {
	case StatusTimeout:
		return sentences(fmt.Sprintf("The program was stopped at its time limit of %s. Make it do less, or raise the timeout (at most %g seconds).",
			t.limits.Timeout, t.maxTimeout().Seconds()), t.diagnose(limitHit, stderr))
	case StatusOutOfMemory:
		return fmt.Sprintf("The program was stopped at its memory limit of %s. %s", t.limits.Memory, t.adviseMemory())
	case StatusCancelled:
		return CancelledMessage
	case StatusCompileError:
		return sentences("The code did not compile; stderr has the errors.", t.diagnose("", stderr))
	case StatusError:
		if outcome.ExitCode == ExitFailure && len(outcome.Notes) > 0 {
			return limitHit // the code is not the program's, and the notes say what failed
		}
		ending := ExitMessage(outcome.ExitCode)
		if outcome.Signal != "" {
			ending = fmt.Sprintf("The program was ended by a signal (%s).", outcome.Signal)
		}
		return sentences(ending, t.diagnose(limitHit, stderr))
	default:
		if outcome.OutOfMemory {
			return fmt.Sprintf("One of the program's processes was stopped at the memory limit of %s. %s", t.limits.Memory, t.adviseMemory())
		}
		return limitHit
	}
}

// diagnose prefers what the backend saw to what the program printed.
func (t *task) diagnose(seen, stderr string) string {
	if seen != "" {
		return seen
	}
	end := stderr[max(0, len(stderr)-hintWindow):]
	for _, hint := range slices.Concat(t.language.Describe().Hints, systemHints) {
		pattern, err := compiled(hint.Pattern)
		if err != nil {
			continue // a plugin's broken hint must not cost the caller a result
		}
		if match := pattern.FindStringSubmatch(end); match != nil {
			return t.advise(hint.Cause, match[min(1, len(match)-1)])
		}
	}
	return t.explainFailedEdit(end)
}

// patterns holds the expressions of plugins and hints that were needed so far.
var patterns sync.Map

func compiled(expression string) (*regexp.Regexp, error) {
	if pattern, ok := patterns.Load(expression); ok {
		return pattern.(*regexp.Regexp), nil
	}
	pattern, err := regexp.Compile(expression)
	if err == nil {
		patterns.Store(expression, pattern)
	}
	return pattern, err
}

func (t *task) advise(cause, subject string) string {
	switch cause {
	case "stdin":
		return "It read past the end of its input: pass what it should read as stdin."
	case "memory":
		return fmt.Sprintf("It asked for more memory than its limit of %s. %s", t.limits.Memory, t.adviseMemory())
	case "processes":
		return fmt.Sprintf("It reached the limit of %d processes and threads: start fewer at once.", t.limits.Processes)
	case "disk":
		return t.adviseDisk()
	case "network":
		if grants := t.environment.Grants; grants.Any() {
			return "The box can reach only " + strings.Join(grants.Reaches(), " and ") + ", and hosts only through $HTTPS_PROXY."
		}
		return "The box has no network: pass the data in as files or stdin, or use an environment that grants the host."
	case "read-only":
		if slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return !mount.Edit }) {
			return readOnlyMountAdvice
		}
		return "Only the working folder, the home folder and /tmp can be written to."
	case "closed-tmp":
		if len(t.mounts) == 0 { // that backend has no mounts
			return "If /tmp is closed, as it is on the landlock backend, use $TMPDIR."
		}
	case "package":
		return t.advisePackage(subject)
	}
	return ""
}

func (t *task) advisePackage(missing string) string {
	missed := fmt.Sprintf("%.80q is not installed: ", missing)
	for _, environment := range t.settings.EnvironmentStatuses() {
		for _, packages := range environment.Packages {
			if environment.Name != t.environment.Name && slices.Contains(packages, missing) {
				return missed + fmt.Sprintf("run again with the environment %q, which has it.", environment.Name)
			}
		}
	}
	switch {
	case t.language.Describe().Installer == nil:
		return missed + "use the standard library, or send the module as a file."
	case t.settings.Mode == CodeOnly:
		return missed + "do without it, or have the user add its package to an environment in config.toml."
	}
	return missed + "run again with its package's name in packages (--package on the command line)."
}
