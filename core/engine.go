package core

import (
	"context"
	"crypto/rand"
	"strings"
)

// runTool is the audit log's name for a run, whichever front end asked.
const runTool = "run_code"

// Engine is the one way from a front end to a box.
type Engine struct {
	Settings  SettingsSource
	Languages Languages
	Policy    Policy
	Audit     Audit
	Approvals Approvals
	Executor  Executor
	// Projects, if set, gives a shell that starts in an edit mount the tools of that project.
	Projects Projects
	// Tokens is needed only to add and revoke tokens.
	Tokens Tokens
	// Changes is needed only for edit mounts.
	Changes ChangeStore
	// Awake is needed only for awake sessions.
	Awake *AwakeSessions
}

var _ Service = (*Engine)(nil)

// Check implements [Service].
func (e *Engine) Check(ctx context.Context, call Call) (Assessment, error) {
	if call.Notebook != nil {
		return e.checkNotebook(ctx, call)
	}
	t, err := e.validate(ctx, call)
	if err != nil {
		return Assessment{}, err
	}
	facts, decision, err := e.decide(ctx, t)
	if err != nil {
		return Assessment{}, err
	}
	return Assessment{
		Verdict: decision.Verdict, Reasons: orEmpty(decision.Reasons), Warnings: orEmpty(decision.Warnings),
		Findings: facts.Findings, SyntaxErrors: facts.SyntaxErrors, Uninspected: facts.Uninspected,
		Language: t.language.Describe().Name, Mode: t.settings.Mode, Scope: t.scope(),
	}, nil
}

// Overview implements [Service].
func (e *Engine) Overview(ctx context.Context) (Overview, error) {
	settings, err := e.Settings.Settings()
	if err != nil {
		return Overview{}, err
	}
	limits := settings.Limits
	languages, broken := e.Languages.List(ctx)
	overview := Overview{
		Mode: settings.Mode, ModeSource: settings.ModeSource, Environments: settings.EnvironmentStatuses(),
		Limits: LimitsOverview{
			TimeoutSeconds: limits.Timeout.Seconds(), MaxTimeoutSeconds: settings.MaxTimeout.Seconds(),
			MemoryBytes: limits.Memory, DiskBytes: limits.Disk, OutputBytes: limits.Output,
			CodeBytes: MaxCodeSize, InputBytes: MaxInputSize, CPUs: limits.CPUs, Processes: limits.Processes,
		},
	}
	overview.Limits.MaxMemoryBytes, overview.Limits.MaxDiskBytes = settings.Ceilings()
	overview.Backend, overview.Languages = e.Executor.Survey(ctx, languages, limits.Resources, settings.Environments[settings.DefaultEnvironment])
	overview.Languages = orEmpty(overview.Languages)
	_, local := e.Executor.(SessionFiles)
	overview.RemoteSessions = !local
	writable := settings.writableFolders()
	for _, folder := range settings.Shares {
		share := listShare(folder, settings.Hidden.resolved().filter())
		share.Writable = writable.contain(resolveExisting(folder))
		overview.Shares = append(overview.Shares, share)
	}
	for _, problem := range broken {
		overview.PluginProblems = append(overview.PluginProblems, problem.Error())
	}
	return overview, nil
}

// NewID makes an id that can't be guessed.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
