package core

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// minMemory is about what an interpreter needs to say that it has too little.
const minMemory = 16 * MiB

// task is a call that passed validation, with everything resolved.
type task struct {
	Call
	settings    Settings
	limits      Limits
	language    Language
	source      Blob
	files       []Blob
	environment Environment
	modules     []Blob
	packages    []string
	job         Job
}

func (t *task) shape() Shape {
	return Shape{
		Language: t.language, SourceName: t.source.Path, Resources: t.limits.Resources,
		Environment: t.environment, Modules: t.modules, Packages: t.packages, Revision: t.settings.Revision,
	}
}

// validate checks a call and resolves it into a task. The cheap checks come first, so that oversized input is refused at once.
func (e *Engine) validate(ctx context.Context, call Call) (*task, error) {
	settings, err := e.Settings.Settings()
	if err != nil {
		return nil, err
	}
	t := &task{Call: call, settings: settings}
	if t.source.Data, err = cleanSource(call.Code); err != nil {
		return nil, err
	}
	if err = checkArgs(call.Args); err != nil {
		return nil, err
	}
	if t.limits, err = resolveLimits(call, settings); err != nil {
		return nil, err
	}
	if t.files, err = decodeFiles(call.Files, Size(len(call.Stdin)), settings.Shares); err != nil {
		return nil, err
	}
	name := strings.ToLower(cmp.Or(strings.TrimSpace(call.Language), path.Ext(call.SourceName)))
	if t.language, err = e.Languages.Lookup(ctx, name); err != nil {
		return nil, err
	}
	if err = e.resolveSession(ctx, t); err != nil {
		return nil, err
	}
	if err = e.resolveEnvironment(ctx, t); err != nil {
		return nil, err
	}
	if t.Session != "" && t.language.Describe().Worker == nil {
		call.SourceName = cmp.Or(call.SourceName, "_call") // main may be a file of the session's
	}
	t.source.Path = sourceName(call.SourceName, t.language.Describe(), slices.Concat(t.files, t.modules))
	return t, nil
}

func cleanSource(code string) ([]byte, error) {
	if Size(len(code)) > MaxCodeSize {
		return nil, Errorf(ErrBadRequest, "the code is larger than the limit of %s: send its data as files instead", MaxCodeSize)
	}
	source := unfence(CleanText([]byte(code)))
	if len(bytes.TrimSpace(source)) == 0 {
		return nil, Errorf(ErrBadRequest, "the code is empty: give a program to run")
	}
	return source, nil
}

// unfence takes the source out of a Markdown code fence that encloses all of it. Lines count from inside the fence.
func unfence(source []byte) []byte {
	opening, rest, _ := bytes.Cut(bytes.TrimSpace(source), []byte("\n"))
	for _, mark := range []string{"`", "~"} {
		info := bytes.TrimLeft(opening, mark)
		fence := opening[:len(opening)-len(info)]
		body := rest[:bytes.LastIndexByte(rest, '\n')+1]
		closing := bytes.TrimSpace(rest[len(body):])
		if len(fence) >= 3 && !bytes.Contains(info, []byte("`")) &&
			bytes.HasPrefix(closing, fence) && len(bytes.TrimLeft(closing, mark)) == 0 {
			return body
		}
	}
	return source
}

func checkArgs(args []string) error {
	var size Size
	for i, arg := range args {
		size += Size(len(arg) + 1)
		if strings.Contains(arg, "\x00") || !utf8.ValidString(arg) {
			return Errorf(ErrBadRequest, "argument %d is not text: send binary data as stdin or as a file", i+1)
		}
	}
	if size > MaxArgsSize {
		return Errorf(ErrBadRequest, "the arguments are larger than the limit of %s: send the data as stdin or as a file", MaxArgsSize)
	}
	return nil
}

func resolveLimits(call Call, settings Settings) (Limits, error) {
	limits := settings.Limits
	switch {
	case !(call.Timeout >= 0):
		return Limits{}, Errorf(ErrBadRequest, "the timeout is %v: give a number of seconds above zero", call.Timeout)
	case call.Timeout > settings.MaxTimeout.Seconds():
		return Limits{}, Errorf(ErrBadRequest, "a timeout of %g seconds is over the maximum of %g: ask for less, or raise limits.max_timeout in config.toml",
			call.Timeout, settings.MaxTimeout.Seconds())
	case call.Timeout > 0:
		limits.Timeout = time.Duration(call.Timeout * float64(time.Second))
	}
	limits.Memory, limits.Output = cmp.Or(call.Memory, limits.Memory), cmp.Or(call.Output, limits.Output)
	if limits.Memory < minMemory {
		return Limits{}, Errorf(ErrBadRequest, "a memory limit of %s is too small to start a program: give at least %s", limits.Memory, minMemory)
	}
	return limits, nil
}

// sourceName keeps the caller's name for the source where a toolchain would understand it and no file has it.
func sourceName(given string, language *Description, files []Blob) string {
	stem, extension := "main", language.Extensions[0]
	if base := path.Base(given); CheckPath(base) == nil && !strings.HasPrefix(base, "-") {
		stem = cmp.Or(strings.TrimSuffix(base, path.Ext(base)), stem)
		for _, known := range language.Extensions {
			if strings.EqualFold(known, path.Ext(base)) {
				extension = known
			}
		}
	}
	taken := map[string]bool{}
	for _, file := range files {
		top, _, _ := strings.Cut(file.Path, "/")
		taken[top] = true
	}
	name := stem + extension
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d%s", stem, n, extension)
	}
	return name
}
