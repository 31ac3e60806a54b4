package piston

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// request has times in milliseconds and sizes in bytes. Zero, and -1 for a size, leave the limit to the server.
type request struct {
	Language           string   `json:"language"`
	Version            string   `json:"version"`
	Files              []file   `json:"files"`
	Stdin              string   `json:"stdin"`
	Args               []string `json:"args"`
	RunTimeout         float64  `json:"run_timeout"`
	RunCPUTime         float64  `json:"run_cpu_time"`
	RunMemoryLimit     int64    `json:"run_memory_limit"`
	CompileTimeout     float64  `json:"compile_timeout"`
	CompileCPUTime     float64  `json:"compile_cpu_time"`
	CompileMemoryLimit int64    `json:"compile_memory_limit"`
}

// defaultRunTimeout is Piston's, in seconds.
const defaultRunTimeout = 3

type file struct {
	Name     string `json:"name"`
	Content  string `json:"content"`
	Encoding string `json:"encoding"`
}

func (f file) bytes() ([]byte, error) {
	switch strings.ToLower(f.Encoding) {
	case "", "utf8", "utf-8":
		return []byte(f.Content), nil
	case "base64":
		return compat.DecodeBase64(f.Content)
	case "hex":
		return hex.DecodeString(f.Content)
	}
	return nil, fmt.Errorf("the encoding %.20q is unknown", f.Encoding)
}

// findLanguage refuses a version that the server does not have, since the code might behave differently on another.
func (in request) findLanguage(r *compat.Request, catalog *compat.Catalog) (compat.Language, error) {
	if in.Language == "" {
		return compat.Language{}, core.Errorf(core.ErrBadRequest, "language is required as a string")
	}
	wanted := cmp.Or(in.Version, "*")
	unknown := fmt.Sprintf("%.40s-%.40s runtime is unknown", in.Language, wanted)
	language, err := catalog.Find(r, languageName(strings.ToLower(in.Language)))
	if errors.Is(err, core.ErrNotFound) {
		return language, core.Errorf(core.ErrBadRequest, "%s", unknown)
	}
	if err != nil {
		return language, err
	}
	versions, badRange := semver.NewConstraint(wanted)
	if version, err := semver.NewVersion(language.Version); badRange != nil || err != nil || !versions.Check(version) {
		return language, core.Errorf(core.ErrBadRequest, `%s: this server has %s, so ask for that version or for "*"`, unknown, language.Version)
	}
	return language, nil
}

func (in request) call(language string, settings core.Settings) (core.Call, error) {
	call := core.Call{Title: "Piston request", Request: core.Request{Language: language, Stdin: in.Stdin, Args: in.Args}}
	if len(in.Files) == 0 {
		return call, core.Errorf(core.ErrBadRequest, "files is required as an array, with the program first")
	}
	for i, f := range in.Files {
		data, err := f.bytes()
		switch {
		case err != nil:
			return call, core.Errorf(core.ErrBadRequest, "files[%d] can't be decoded (%w): send it as utf8, base64 or hex, and say which in its encoding", i, err)
		case i == 0:
			call.Code, call.SourceName = string(data), f.Name
		default:
			call.Files = append(call.Files, core.NewFile(cmp.Or(f.Name, fmt.Sprintf("file%d.code", i)), data))
		}
	}
	if in.CompileCPUTime != 0 && compat.Compiled(language) {
		return call, core.Errorf(core.ErrBadRequest, "this server can't enforce compile_cpu_time: leave it out, and use compile_timeout")
	}
	call.CPUTime, call.MemoryLimit = in.RunCPUTime/1000, core.RequestedSize(sizeOrDefault(in.RunMemoryLimit))
	compat.LimitWallTime(&call, cmp.Or(in.RunTimeout/1000, min(defaultRunTimeout, settings.MaxTimeout.Seconds())), settings)
	err := compat.LimitCompiler(&call, in.CompileTimeout/1000, sizeOrDefault(in.CompileMemoryLimit), settings)
	return call, err
}

func sizeOrDefault(bytes int64) core.Size {
	if bytes == -1 {
		return 0
	}
	return core.Size(bytes)
}
