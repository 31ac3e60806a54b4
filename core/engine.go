package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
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
}

var _ Service = (*Engine)(nil)

// Run implements [Service].
func (e *Engine) Run(ctx context.Context, call Call) (Result, error) {
	call.ID = cmp.Or(call.ID, NewID())
	for {
		result, approval, err := e.attempt(ctx, call)
		if err != nil || result.Status != StatusPendingApproval {
			return result, err
		}
		// After a decision all is checked anew, as settings and shared files may have changed meanwhile.
		if e.awaitDecision(ctx, call.Ask, approval, call.ID) {
			continue
		}
		if ctx.Err() != nil {
			return result.cancelled(), nil
		}
		return result.pending(approval), nil
	}
}

// attempt takes a call as far as it can go without waiting for a person.
func (e *Engine) attempt(ctx context.Context, call Call) (result Result, approval Approval, err error) {
	t, err := e.accept(ctx, call)
	if err != nil {
		return result, approval, err
	}
	t.job = Job{
		ID: call.ID, Shape: t.shape(), Code: t.source.Data, Args: t.Args, Files: t.files, Timeout: t.limits.Timeout, BuildLimits: t.limits.Build,
		KeepFiles: t.KeepFiles, Patience: t.Patience, Caller: t.Caller, Session: t.Session,
	}
	e.Executor.Expect(ctx, &t.job)
	result = Result{ID: call.ID, Language: t.language.Describe().Name, Findings: []Finding{}, Files: []File{}, Outputs: []Output{}}

	facts, decision, err := e.admit(ctx, t)
	if err == nil && decision.Verdict == Ask {
		approval, decision, err = e.seekApproval(ctx, t, call.ID, facts, decision)
	}
	if err != nil && ctx.Err() == nil {
		return Result{}, approval, err
	}
	if ctx.Err() != nil && approval.ID == "" {
		return result.cancelled(), approval, nil
	}
	result.Findings = facts.Findings

	record := t.record(decision, approval)
	if err := e.Audit.Append(record); err != nil {
		return Result{}, approval, Errorf(ErrUnavailable, "the code was not run, because it could not be recorded: %w", err)
	}
	switch decision.Verdict {
	case Allow:
		result, err = e.runAdmitted(ctx, t, result, record)
		if errors.Is(err, ErrNotReady) && approval.ID != "" {
			// The code has not run, so the retry that the caller is told to make still has its approval.
			_, _ = e.Approvals.Move(ctx, approval.ID, ApprovalUsed, ApprovalApproved, approval.DecidedBy)
		}
		return result, approval, err
	case Ask:
		result.Status = StatusPendingApproval
	default:
		result = result.refused(decision, facts)
		if t.Stderr != nil {
			_, _ = io.WriteString(t.Stderr, result.Stderr) // the result has it too
		}
	}
	return result, approval, nil
}

func (e *Engine) runAdmitted(ctx context.Context, t *task, result Result, decision Record) (Result, error) {
	result, err := e.execute(ctx, t, result, &connections{audit: e.Audit, decision: decision})
	if auditErr := e.Audit.Append(outcomeRecord(decision, result, err)); auditErr != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("The outcome could not be recorded: %v.", auditErr))
	}
	return result, err
}

func (e *Engine) execute(ctx context.Context, t *task, result Result, network *connections) (Result, error) {
	stdout, stderr := NewCapture(t.limits.Output), NewCapture(t.limits.Output)
	job := t.job
	job.Stdin, job.Stdout, job.Stderr, job.Witness = t.Input, tee(stdout, t.Stdout), tee(stderr, t.Stderr), network.witness
	job.Restart = func() {
		*stdout, *stderr = *NewCapture(t.limits.Output), *NewCapture(t.limits.Output)
		if t.Stderr != nil {
			_, _ = io.WriteString(t.Stderr, "\nsandbox: the worker was lost, so the run starts again on another\n")
		}
	}
	if job.Stdin == nil && t.Stdin != "" {
		job.Stdin = strings.NewReader(t.Stdin)
	}
	outcome, err := e.Executor.Execute(ctx, job)
	if err != nil && ctx.Err() != nil {
		return result.cancelled(), nil
	}
	if refused := network.note(); err != nil && refused != "" {
		return Result{}, fmt.Errorf("%w. %s", err, refused)
	}
	if err != nil {
		return Result{}, err
	}

	result.Status, result.ExitCode = outcome.Status, outcome.ExitCode
	result.Stdout, result.Stderr = stdout.String(), stderr.String()
	result.Truncated = stdout.Truncated() || stderr.Truncated()
	var outputsNote string
	result.Outputs, outputsNote = richOutputs(outcome)
	result.VariablesLost = outcome.VariablesLost
	result.Message = sentences(append([]string{t.explain(outcome, result.Stderr), network.note(), outputsNote}, outcome.Notes...)...)
	result.Backend = outcome.Backend
	result.DurationMS, result.CPUMS = outcome.Duration.Milliseconds(), outcome.CPU.Milliseconds()
	result.PeakMemoryBytes = int64(outcome.PeakMemory)
	for _, file := range outcome.Files {
		result.Files = append(result.Files, NewFile(file.Path, file.Data))
	}
	return result, nil
}

// Check implements [Service].
func (e *Engine) Check(ctx context.Context, call Call) (Assessment, error) {
	t, err := e.accept(ctx, call)
	if err != nil {
		return Assessment{}, err
	}
	facts, decision, err := e.admit(ctx, t)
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
	overview.Backend, overview.Languages = e.Executor.Survey(ctx, languages, limits.Resources, settings.Environments[settings.DefaultEnvironment])
	overview.Languages = orEmpty(overview.Languages)
	for _, folder := range settings.Shares {
		overview.Shares = append(overview.Shares, listShare(folder))
	}
	for _, problem := range broken {
		overview.PluginProblems = append(overview.PluginProblems, problem.Error())
	}
	return overview, nil
}

// NewID makes an id that can't be guessed.
func NewID() string { return strings.ToLower(rand.Text()[:16]) }

func tee(capture *Capture, stream io.Writer) io.Writer {
	if stream == nil {
		return capture
	}
	return io.MultiWriter(capture, stream)
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
