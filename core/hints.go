package core

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// explain says why a job did not succeed and what to try.
func (t *task) explain(outcome Outcome, stderr string) string {
	var limitHit string
	if outcome.OutOfProcesses {
		limitHit = t.adviseProcesses()
	}
	if outcome.OutOfDisk {
		limitHit = t.adviseDisk()
	}
	if outcome.InBuild && (outcome.Status == StatusTimeout || outcome.Status == StatusOutOfMemory) {
		return fmt.Sprintf("The compiler was stopped at its limits of %s and %s. Simplify the code, or raise limits.build_timeout and build_memory in config.toml.",
			t.limits.Build.Timeout, t.limits.Build.Memory)
	}
	switch outcome.Status {
	case StatusTimeout:
		if outcome.OutOfCPU {
			return sentences(fmt.Sprintf("The program was stopped at its CPU time limit of %s. Make it do less, or raise %s.",
				t.cpuTime, t.option("cpu_time", "--cpu-time")), t.diagnose(limitHit, outcome, stderr))
		}
		return sentences(fmt.Sprintf("The program was stopped at its time limit of %s. Make it do less, or raise the %s (at most %g seconds).",
			t.limits.Timeout, cmp.Or(t.FieldNames["timeout"], "timeout"), t.maxTimeout().Seconds()), t.diagnose(limitHit, outcome, stderr))
	case StatusOutOfMemory:
		return fmt.Sprintf("The program was stopped at its memory limit of %s. %s", t.limits.Memory, t.adviseMemory())
	case StatusCancelled:
		return CancelledMessage
	case StatusCompileError:
		return sentences("The code did not compile; "+cmp.Or(t.FieldNames["stderr"], "stderr")+" has the errors.", t.diagnose("", outcome, stderr))
	case StatusError:
		if outcome.ExitCode == ExitFailure && len(outcome.Notes) > 0 {
			return limitHit // the code is not the program's, and the notes say what failed
		}
		ending := ExitMessage(outcome.ExitCode)
		if outcome.Signal != "" {
			ending = fmt.Sprintf("The program was ended by a signal (%s).", outcome.Signal)
		}
		return sentences(ending, t.diagnose(limitHit, outcome, stderr))
	default:
		if outcome.OutOfMemory {
			return fmt.Sprintf("One of the program's processes was stopped at the memory limit of %s. %s", t.limits.Memory, t.adviseMemory())
		}
		return limitHit
	}
}

// diagnose prefers what the backend saw to what the program printed.
func (t *task) diagnose(seen string, outcome Outcome, stderr string) string {
	if seen != "" {
		return seen
	}
	end := stderr[max(0, len(stderr)-hintWindow):]
	cause, missing := t.findSymptoms(end)
	return sentences(cmp.Or(t.advise(cause, outcome), t.explainFailedEdit(end)), t.adviseMissing(missing, outcome, end))
}

func (t *task) advise(found symptom, outcome Outcome) string {
	switch found.cause {
	case "stdin":
		return "It read past the end of its input. If that is standard input, pass what it should read as stdin."
	case "memory":
		return fmt.Sprintf("It asked for more memory than its limit of %s. %s", t.limits.Memory, t.adviseMemory())
	case "processes":
		return t.adviseProcesses()
	case "disk":
		return t.adviseDisk()
	case "network":
		if grants := t.environment.Grants; grants.Any() {
			return "The box can reach only " + strings.Join(grants.Reaches(), " and ") + ", and hosts only through $HTTPS_PROXY."
		}
		return "The box has no network: pass the data in as files or stdin, or use an environment that grants the host."
	case "read-only":
		return t.adviseReadOnly(found.line)
	case "denied":
		return t.adviseDenied(found.line, outcome)
	case "package":
		if found.subject != "" {
			return t.advisePackage(found.subject)
		}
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
