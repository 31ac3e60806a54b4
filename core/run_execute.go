package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// execute runs an admitted task.
func (r *run) execute(ctx context.Context, t *task, network *connectionLog) (Result, error) {
	result := r.result
	job := t.job
	printed := capture(&job, t.limits.Output)
	job.Stdin, job.Stdout, job.Stderr, job.Witness = t.Input, tee(job.Stdout, t.Stdout), tee(job.Stderr, t.Stderr), network.record
	if t.cpuTime > 0 || t.CompileOutputApart {
		job.CompileOutput = tee(job.CompileOutput, cmp.Or(t.CompileOutput, t.Stderr))
	} else {
		job.CompileOutput = tee(job.CompileOutput, job.Stderr) // callers of the first release read warnings there
	}
	job.Attach = t.Attach
	restarted := false
	job.Restart = func() {
		restarted = true
		printed.reset()
		if t.Restart != nil {
			t.Restart()
		} else if t.Stderr != nil {
			_, _ = io.WriteString(t.Stderr, "\nsandbox: the worker was lost, so the run starts again on another\n")
		}
	}
	if job.Stdin == nil && t.Stdin != "" {
		job.Stdin = strings.NewReader(t.Stdin)
	}
	var recovered []string
	if len(t.mounts) > 0 {
		recovered = r.engine.recoverFor(ctx, t.Caller, t.LocalUser)
	}
	outcome, err := r.engine.Executor.Execute(ctx, job)
	r.started = restarted || mayHaveRun(outcome, err)
	if err != nil && ctx.Err() != nil {
		return result.cancelled(), nil
	}
	if refused := network.note(); err != nil && refused != "" {
		return Result{}, fmt.Errorf("%w. %s", err, refused)
	}
	if err != nil {
		return Result{}, t.withSpaceAdvice(err)
	}

	result.Status, result.ExitCode, result.Signal = outcome.Status, outcome.ExitCode, outcome.signalName()
	printed.addTo(&result, outcome)
	var outputsNote string
	result.Outputs, outputsNote = richOutputs(outcome)
	result.VariablesLost = outcome.VariablesLost
	result.Files = resultFiles(outcome)
	complaints := result.Stderr
	if t.Terminal != nil {
		complaints = result.Stdout
	}
	result.Message = sentences(append([]string{t.explain(outcome, complaints), r.engine.explainProject(t, outcome, complaints),
		t.explainFailedRead(complaints), r.engine.trackedHiddenNote(t, result), incompleteFilesNote(outcome), t.straysNote(outcome, result.Files), t.inputs.note(), network.note(), outputsNote, sentences(recovered...)}, outcome.Notes...)...)
	result.Backend = outcome.Backend
	result.DurationMS, result.CPUMS = outcome.Duration.Milliseconds(), outcome.CPU.Milliseconds()
	result.PeakMemoryBytes = int64(outcome.PeakMemory)
	return t.withChanges(result), nil
}

func mayHaveRun(outcome Outcome, err error) bool {
	return !errors.Is(err, ErrNotStarted) && !errors.Is(err, ErrNotReady) && !outcome.neverRan()
}

// incompleteFilesNote warns about the files of a program that could not finish writing them.
func incompleteFilesNote(outcome Outcome) string {
	cutShort := slices.Contains([]Status{StatusTimeout, StatusOutOfMemory, StatusCancelled}, outcome.Status) ||
		outcome.OutOfDisk || outcome.OutOfMemory || outcome.Signal != ""
	if !cutShort || len(outcome.Files)+len(outcome.Saved) == 0 {
		return ""
	}
	return "The files that it wrote may be incomplete, so don't use them as results."
}

// resultFiles lists each file once, whether it came back with its content, was saved, or both.
func resultFiles(outcome Outcome) []File {
	files, index := []File{}, map[string]int{}
	for i, file := range outcome.Files {
		files, index[file.Path] = append(files, NewFile(file.Path, file.Data)), i
	}
	for _, saved := range outcome.Saved {
		i, ok := index[saved.Path]
		if !ok {
			files, i = append(files, File{Path: saved.Path}), len(files)
		}
		files[i].SavedAt, files[i].Size = saved.SavedAt, saved.Size
	}
	return files
}
