package core

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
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
	Executor  Executor
}

var _ Service = (*Engine)(nil)

// Run implements [Service].
func (e *Engine) Run(ctx context.Context, call Call) (Result, error) {
	t, err := e.accept(ctx, call)
	if err != nil {
		return Result{}, err
	}
	if t.Session == "" {
		e.Executor.Expect(t.shape())
	}
	result := Result{ID: newID(), Language: t.language.Describe().Name, Findings: []Finding{}, Files: []File{}, Outputs: []Output{}}

	facts, decision, err := e.admit(ctx, t)
	if ctx.Err() != nil {
		return result.cancelled(), nil
	}
	if err != nil {
		return Result{}, err
	}
	result.Findings = facts.Findings

	record := t.record(result.ID, decision)
	if err := e.Audit.Append(record); err != nil {
		return Result{}, Errorf(ErrUnavailable, "the code was not run, because it could not be recorded: %w", err)
	}
	if decision.Verdict != Allow {
		result = result.refused(decision, facts)
		if t.Stderr != nil {
			_, _ = io.WriteString(t.Stderr, result.Stderr) // the result has it too
		}
		return result, nil
	}

	result, err = e.execute(ctx, t, result, &connections{audit: e.Audit, decision: record})
	if auditErr := e.Audit.Append(outcomeRecord(record, result, err)); auditErr != nil {
		result.Message = sentences(result.Message, fmt.Sprintf("The outcome could not be recorded: %v.", auditErr))
	}
	return result, err
}

func (e *Engine) execute(ctx context.Context, t *task, result Result, network *connections) (Result, error) {
	stdout, stderr := NewCapture(t.limits.Output), NewCapture(t.limits.Output)
	job := Job{
		ID: result.ID, Shape: t.shape(), Code: t.source.Data, Args: t.Args, Files: t.files, Timeout: t.limits.Timeout,
		Stdin: t.Input, Stdout: tee(stdout, t.Stdout), Stderr: tee(stderr, t.Stderr), KeepFiles: t.KeepFiles,
		Patience: t.Patience, Caller: t.Caller, Witness: network.witness, Session: t.Session,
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
		Findings: facts.Findings, SyntaxErrors: facts.SyntaxErrors,
		Language: t.language.Describe().Name, Mode: t.settings.Mode,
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

func (t *task) record(id string, decision Decision) Record {
	record := Record{
		Tool: runTool, Mode: t.settings.Mode, Event: EventDecision,
		Frontend: t.Caller.Frontend, Caller: t.Caller.Name,
		RunID: id, Language: t.language.Describe().Name, Digest: digest(t.source.Data),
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

func newID() string { return strings.ToLower(rand.Text()[:16]) }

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
