package judge0

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"
	"unicode/utf8"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
	"sandbox/core/runs"
)

var defaultFields = []string{"stdout", "time", "memory", "stderr", "token", "compile_output", "message", "status"}

// content is a field that base64_encoded applies to.
type content []byte

// view says which fields of a submission a client wants, and in what form.
type view struct {
	fields []string
	base64 bool
}

func viewOf(r *compat.Request) (view, error) {
	v := view{fields: commaList(r, "fields"), base64: isTrue(r, "base64_encoded")}
	if len(v.fields) == 0 {
		v.fields = defaultFields
		return v, nil
	}
	known := slices.Concat(slices.Collect(maps.Keys(verdict{}.fields(core.Submission{}))), slices.Collect(maps.Keys(request{}.fields())))
	if slices.Contains(v.fields, "*") {
		v.fields = known
	}
	if unknown := slices.DeleteFunc(slices.Clone(v.fields), func(name string) bool { return slices.Contains(known, name) }); len(unknown) > 0 {
		return v, core.Errorf(core.ErrBadRequest, "invalid fields: %.200s", fmt.Sprint(unknown))
	}
	return v, nil
}

func (v view) needsRequest() bool {
	ofRequest := request{}.fields()
	return slices.ContainsFunc(v.fields, func(name string) bool {
		_, found := ofRequest[name]
		return found
	})
}

func (v view) render(s core.Submission, run runs.Info) (object, error) {
	result, in := progress(run), request{}
	if s.Result != nil {
		if err := json.Unmarshal(s.Result, &result); err != nil {
			return nil, err
		}
	}
	if v.needsRequest() {
		if err := json.Unmarshal(s.Request, &in); err != nil {
			return nil, err
		}
	}
	all, shown := result.fields(s), object{}
	maps.Copy(all, in.fields())
	for _, name := range v.fields {
		switch data, isContent := all[name].(content); {
		case !isContent:
			shown[name] = all[name]
		case v.base64:
			shown[name] = compat.OrNull(base64.StdEncoding.EncodeToString(data))
		case utf8.Valid(data):
			shown[name] = compat.OrNull(string(data))
		default:
			return nil, core.Errorf(core.ErrBadRequest, "some attributes for this submission cannot be converted to UTF-8, use base64_encoded=true query parameter")
		}
	}
	return shown, nil
}

// progress stands in for the verdict of a submission that has none yet.
func progress(run runs.Info) verdict {
	switch {
	case run.State == runs.Pending:
		return verdict{Status: inQueue, Message: fmt.Sprintf("The code runs once a person approves it, in the web console or with `sandbox approvals approve %s`.", run.ApprovalID)}
	case run.State == runs.Running || run.State == runs.Finished && run.Err == nil:
		return verdict{Status: processing}
	}
	return verdict{Status: inQueue}
}

func (v verdict) fields(s core.Submission) object {
	all := object{
		"token": s.ID, "status": v.Status.object(), "status_id": v.Status, "created_at": timestamp(s.Created), "finished_at": timestamp(s.Finished),
		"stdout": content(v.Stdout), "stderr": content(v.Stderr), "compile_output": content(v.CompileOutput), "message": content(v.Message),
		"exit_code": v.ExitCode, "exit_signal": compat.OrNull(v.Signal), "time": nil, "wall_time": nil, "memory": nil,
	}
	if u := v.Usage; u != nil {
		all["time"], all["wall_time"], all["memory"] = decimal(float64(u.CPUMS)/1000), decimal(float64(u.WallMS)/1000), u.MemoryKB
	}
	return all
}

func (in request) fields() object {
	return object{
		"language_id": in.Language.ID, "language": object{"id": in.Language.ID, "name": in.Language.Name},
		"source_code": content(in.Source), "stdin": content(in.Stdin), "expected_output": content(in.Expected),
		"compiler_options": compat.OrNull(in.CompilerOptions), "command_line_arguments": compat.OrNull(in.Arguments),
		"cpu_time_limit": decimal(in.CPUTime), "wall_time_limit": decimal(in.WallTime), "memory_limit": in.MemoryKB,
		"redirect_stderr_to_stdout": in.MergeStderr, "callback_url": compat.OrNull(in.CallbackURL), "number_of_runs": 1,
		"enable_per_process_and_thread_time_limit": false, "enable_per_process_and_thread_memory_limit": false,
		// These are not kept.
		"additional_files": nil, "cpu_extra_time": nil, "stack_limit": nil, "max_file_size": nil, "max_processes_and_or_threads": nil, "enable_network": nil,
	}
}

// decimal gives seconds as text, as Judge0 does.
func decimal(seconds float64) string { return fmt.Sprintf("%.3f", seconds) }

func timestamp(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.Format("2006-01-02T15:04:05.000Z")
}
