package core

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
)

// A megabyte of source can hold a finding on every line. Nobody reads that many, and the policy needs only one of a kind.
const (
	maxFindings     = 200
	maxSyntaxErrors = 20
	maxUninspected  = 20
)

// decide gathers the facts about a task and has the policy decide on them.
func (e *Engine) decide(ctx context.Context, t *task) (Facts, Decision, error) {
	facts, err := e.inspect(ctx, t)
	if err != nil {
		return Facts{}, Decision{}, err
	}
	if err := t.addPackages(facts.Packages); err != nil {
		return Facts{}, Decision{}, err
	}
	facts.Findings = append(facts.Findings, t.outsideFolder()...)
	// Mounted paths go first, or a flood of them could push another path out of the sample.
	facts.Findings = sampleFindings(slices.DeleteFunc(t.withProjectPrograms(t.resolveLoads(facts.Findings)), t.namesMountedPath))
	facts.SyntaxErrors = orEmpty(facts.SyntaxErrors[:min(len(facts.SyntaxErrors), maxSyntaxErrors)])
	facts.Uninspected = append(facts.Uninspected, t.inputs.uninspected...)
	facts.Uninspected = orEmpty(facts.Uninspected[:min(len(facts.Uninspected), maxUninspected)])

	description, env := t.language.Describe(), map[string]string{}
	maps.Copy(env, t.Env)
	decision, err := e.Policy.DecideCode(ctx, CodeQuery{
		Mode: t.settings.Mode, Frontend: t.Caller.Frontend, Caller: t.Caller.Name, Language: description.Name,
		Undetected:   slices.DeleteFunc(Capabilities(), func(c string) bool { return slices.Contains(description.Detects, c) }),
		SyntaxErrors: facts.SyntaxErrors, Imports: orEmpty(facts.Imports), ImportSites: orEmpty(facts.ImportSites), Findings: facts.Findings,
		SyntaxConfirmed: facts.SyntaxConfirmed, Uninspected: facts.Uninspected,
		Packages: orEmpty(t.Packages), Rules: t.settings.Rules,
		Environment: EnvironmentFacts{Name: t.environment.Name, Network: t.environment.Grants.Any(), Mutating: t.environment.Grants.Mutating()},
		User:        t.Caller.User, Session: t.Session, Mounts: orEmpty(t.allMounts()), From: orEmpty(t.copied), Env: env,
		Workdir: cmp.Or(t.workdir, workFolder), Limits: t.limitFacts(), Terminal: t.Terminal != nil, Cases: len(t.Cases),
		Awake: t.awake != nil, OpenStdin: t.hasOpenStdin(),
	})
	return facts, failClosed(decision, err), nil
}

func (t *task) limitFacts() LimitFacts {
	return LimitFacts{
		TimeoutSeconds: t.limits.Timeout.Seconds(), MemoryBytes: t.limits.Memory, DiskBytes: t.limits.Disk,
		CPUSeconds: t.cpuTime.Seconds(), OutputBytes: t.limits.Output,
	}
}

const policyFailed = "Denied, because the policy gave no decision"

// failClosed turns anything but a clear verdict into a denial.
func failClosed(decision Decision, err error) Decision {
	if err == nil && !slices.Contains([]Verdict{Allow, Ask, Deny}, decision.Verdict) {
		err = fmt.Errorf("its verdict was %q", decision.Verdict)
	}
	if err != nil {
		return Decision{Verdict: Deny, Reasons: []string{fmt.Sprintf("%s: %v.", policyFailed, err)}}
	}
	return decision
}

// sampleFindings keeps the first findings, and past those the first use of each other symbol, then of each other
// capability, so that repeating one harmless thing hides nothing from the policy.
func sampleFindings(findings []Finding) []Finding {
	kept := []Finding{}
	symbols, capabilities := map[[2]string]bool{}, map[string]bool{}
	for _, f := range findings {
		symbol := [2]string{f.Capability, f.Symbol}
		if len(kept) < maxFindings/2 || (len(kept) < maxFindings-len(Capabilities()) && !symbols[symbol]) || !capabilities[f.Capability] {
			kept = append(kept, f)
			symbols[symbol], capabilities[f.Capability] = true, true
		}
	}
	return kept
}
