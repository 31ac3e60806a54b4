package judge0

import (
	"bytes"
	"errors"
	"math"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// request is a submission that was accepted. It is stored as JSON, so its keys must not change.
type request struct {
	Language languageInfo `json:"language"`
	Source   []byte       `json:"source"`
	Stdin    []byte       `json:"stdin"`
	// Expected is nil if the output is not to be compared.
	Expected        []byte      `json:"expected"`
	Files           []core.File `json:"files,omitempty"`
	Arguments       string      `json:"arguments,omitempty"`
	CompilerOptions string      `json:"compiler_options,omitempty"`
	MergeStderr     bool        `json:"merge_stderr,omitempty"`
	CallbackURL     string      `json:"callback_url,omitempty"`
	// StackKB is zero unless the program is in C or C++.
	StackKB int64 `json:"stack_kb,omitempty"`
	limits
}

type limits struct {
	CPUTime  float64 `json:"cpu_time"`
	WallTime float64 `json:"wall_time"`
	MemoryKB int64   `json:"memory_kb"`
}

// defaultLimits has Judge0's times, and the server's memory.
func defaultLimits(settings core.Settings) limits {
	longest := settings.MaxTimeout.Seconds()
	return limits{CPUTime: min(5, longest), WallTime: min(10, longest), MemoryKB: int64(settings.Limits.Memory / core.KiB)}
}

func (in request) call() core.Call {
	return core.Call{Request: core.Request{
		Language: languageOf(in.Language.ID).name, Code: string(in.Source), Stdin: string(in.Stdin), Files: in.Files,
		Args: words(in.Arguments), CompilerOptions: append(words(in.CompilerOptions), in.stackOptions()...),
		CPUTime: in.CPUTime, Timeout: in.WallTime, MemoryLimit: core.RequestedSize(core.Size(in.MemoryKB) * core.KiB),
	}}
}

// parse gives a request, or its faults. An error is not the fault of this one submission.
func (a adapter) parse(r *compat.Request, attributes object, base64 bool) (in request, _ faults, err error) {
	settings, err := a.Settings.Settings()
	if err != nil {
		return in, nil, err
	}
	read := reader{attributes: attributes, base64: base64, faults: faults{}}
	in = request{
		Source: read.content("source_code"), Stdin: read.content("stdin"), Expected: read.content("expected_output"),
		Arguments: read.commandLine("command_line_arguments"), CompilerOptions: read.commandLine("compiler_options"),
		MergeStderr: read.boolean("redirect_stderr_to_stdout", false), CallbackURL: read.text("callback_url"),
		limits: read.limits(settings),
	}
	read.checkContent(in)
	read.refuseUnenforced(in, settings)
	if in.CallbackURL != "" {
		if err := checkCallback(in.CallbackURL, settings); err != nil {
			read.refuse("callback_url", "%v", err)
		}
	}
	if in.Language, err = a.readLanguage(r, read); err != nil {
		return in, nil, err
	}
	in.StackKB = read.stack(languageOf(in.Language.ID).name)
	if in.Files, err = unzip(read.decoded("additional_files"), r.Budget); errors.Is(err, core.ErrBadRequest) {
		read.refuse("additional_files", "%v", err)
	} else if err != nil {
		return in, nil, err
	}
	if len(read.faults) > 0 {
		return in, read.faults, nil
	}
	err = askEngine(r, read, in)
	return in, read.faults, err
}

func (r reader) checkContent(in request) {
	switch {
	case len(r.faults["source_code"]) > 0:
	case len(bytes.TrimSpace(in.Source)) == 0:
		r.refuse("source_code", "can't be blank")
	case core.Size(len(in.Source)) > core.MaxCodeSize:
		r.refuse("source_code", "is larger than the limit of %s", core.MaxCodeSize)
	}
	if core.Size(len(in.Stdin)) > core.MaxInputSize {
		r.refuse("stdin", "is larger than the limit of %s", core.MaxInputSize)
	}
}

func (r reader) limits(settings core.Settings) limits {
	defaults, longest := defaultLimits(settings), settings.MaxTimeout.Seconds()
	maxMemory, _ := settings.Ceilings()
	memory := r.limit("memory_limit", float64(defaults.MemoryKB), float64(maxMemory/core.KiB), "limits.max_memory")
	if least := float64(core.MinMemory / core.KiB); memory > 0 && memory < least {
		r.refuse("memory_limit", "must be greater than or equal to %g", least)
	}
	return limits{
		CPUTime:  r.limit("cpu_time_limit", defaults.CPUTime, longest, "limits.max_timeout"),
		WallTime: r.limit("wall_time_limit", defaults.WallTime, longest, "limits.max_timeout"),
		MemoryKB: int64(memory),
	}
}

// refuseUnenforced refuses what would be ignored and could change a verdict. cpu_extra_time changes only the time that is
// reported for a program that is over its limit.
func (r reader) refuseUnenforced(in request, settings core.Settings) {
	const unenforced = "can't be enforced by this server: leave it out"
	if r.given("max_file_size") {
		r.refuse("max_file_size", unenforced)
	}
	for _, name := range []string{"enable_per_process_and_thread_time_limit", "enable_per_process_and_thread_memory_limit"} {
		if r.boolean(name, false) {
			r.refuse(name, unenforced+", so that the limit covers all of the program's processes together")
		}
	}
	for name, only := range map[string]int{"number_of_runs": 1, "max_processes_and_or_threads": settings.Limits.Processes} {
		if r.number(name, float64(only)) != float64(only) {
			r.refuse(name, "must be %d on this server: leave it out", only)
		}
	}
	if network := hasNetwork(settings); r.boolean("enable_network", network) != network {
		r.refuse("enable_network", "must be %t on this server, where the default environment decides: leave it out", network)
	}
	if in.MergeStderr && in.Expected != nil {
		r.refuse("redirect_stderr_to_stdout", "can't be combined with expected_output, because the order of the two streams is not kept: leave one out")
	}
}

func (a adapter) readLanguage(r *compat.Request, read reader) (languageInfo, error) {
	const name = "language_id"
	id := read.number(name, 0)
	switch {
	case !read.given(name):
		read.refuse(name, "can't be blank")
	case len(read.faults[name]) > 0:
	case id != math.Trunc(id):
		read.refuse(name, "must be an integer")
	default:
		info, err := a.findLanguage(r, int(id))
		if !errors.Is(err, core.ErrNotFound) {
			return info, err
		}
		read.refuse(name, "%v", err)
	}
	return languageInfo{}, nil
}

// askEngine checks the attributes whose rules only the engine knows, one at a time so that a fault has its name.
func askEngine(r *compat.Request, read reader, in request) error {
	whole := in.call()
	for name, part := range map[string]core.Request{
		"compiler_options":       {CompilerOptions: whole.CompilerOptions},
		"command_line_arguments": {Args: whole.Args},
		"additional_files":       {Files: whole.Files, Stdin: whole.Stdin},
	} {
		if !read.given(name) {
			continue
		}
		part.Language, part.Code = whole.Language, whole.Code
		if _, err := r.Client.Check(r.Context(), core.Call{Request: part}); errors.Is(err, core.ErrBadRequest) {
			read.refuse(name, "%v", err)
		} else if err != nil {
			return err
		}
	}
	return nil
}
