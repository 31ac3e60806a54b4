package sandboxfusion

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// request has times in seconds.
type request struct {
	Code           string  `json:"code"`
	Language       string  `json:"language"`
	Stdin          string  `json:"stdin"`
	CompileTimeout float64 `json:"compile_timeout"`
	RunTimeout     float64 `json:"run_timeout"`
	// MemoryLimit leaves the limit to the server unless it is above zero.
	MemoryLimit int32 `json:"memory_limit_MB"`
	// Files are in base64. One that is null is left out.
	Files      map[string]*string `json:"files"`
	FetchFiles []string           `json:"fetch_files"`
}

// defaultTimeout is SandboxFusion's, for both stages.
const defaultTimeout = 10

func (in request) call(settings core.Settings) (core.Call, error) {
	call := core.Call{Title: "SandboxFusion request", KeepFiles: len(in.FetchFiles) > 0, Request: core.Request{
		Language: strings.ToLower(in.Language), Code: in.Code, Stdin: in.Stdin, MemoryLimit: core.RequestedSize(core.Size(max(in.MemoryLimit, 0)) * core.MiB),
	}}
	if call.Language == "nodejs" {
		call.Language = "javascript"
	}
	for _, name := range slices.Sorted(maps.Keys(in.Files)) {
		if in.Files[name] == nil {
			continue
		}
		data, err := compat.DecodeBase64(*in.Files[name])
		if err != nil {
			return call, core.Errorf(core.ErrBadRequest, "the file %.100q is not valid base64 (%w): encode it again", name, err)
		}
		call.Files = append(call.Files, core.NewFile(name, data))
	}
	for _, name := range in.FetchFiles {
		if err := core.CheckPath(path.Clean(name)); err != nil {
			return call, core.Errorf(core.ErrBadRequest, "the path %.100q in fetch_files %w: only files in the working folder can be fetched", name, err)
		}
	}
	compat.LimitWallTime(&call, cmp.Or(in.RunTimeout, min(defaultTimeout, settings.MaxTimeout.Seconds())), settings)
	err := compat.LimitCompiler(&call, cmp.Or(in.CompileTimeout, min(defaultTimeout, settings.Limits.Build.Timeout.Seconds())), 0, settings)
	return call, err
}
