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

	"sandbox/core/internal/compare"
)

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
	companions  []Language
	// box has the memory, disk and mounts that the call asked for, or that its session has kept.
	box     SessionBox
	mounts  []HostMount
	workdir string
	inputs  inputs
	// project is what a shell in an edit mount gets, and projectMounts are the host's folders in that.
	project       ProjectTools
	projectMounts []Mount
	// trustedProject is true if the user has opened that mount to the caller, by typing the call or as a writable share.
	trustedProject bool
	// cpuTime is zero if only the timeout limits the run. It is not in limits, whose fields are part of stored bindings.
	cpuTime    time.Duration
	comparison compare.Mode
	// copied are the host's files and folders that the call named in from.
	copied []string
	job    Job
	// awake is set in an awake session, where the job is not used.
	awake *awakeCall
}

func (t *task) shape() Shape {
	shape := Shape{
		Language: t.language, SourceName: t.source.Path, Resources: t.limits.Resources,
		Environment: t.environment, Modules: t.modules, Packages: t.packages, Revision: t.settings.Revision,
		Mounts: t.mounts, Workdir: t.workdir, Companions: t.companions, Project: t.project,
	}
	if len(t.Env) > 0 {
		shape.Variables = t.Env
	}
	if len(t.mounts) > 0 {
		shape.Hidden = t.hidden()
	}
	return shape
}

// validate checks a call and resolves it into a task. The files come last, since what may be copied depends on the box.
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
	if err = e.resolveBox(ctx, t); err != nil {
		return nil, err
	}
	if err = t.language.Describe().CheckCompilerOptions(t.CompilerOptions); err != nil {
		return nil, err
	}
	if err = t.resolveCases(); err != nil {
		return nil, err
	}
	if err = e.resolveFiles(ctx, t); err != nil {
		return nil, err
	}
	return t, t.resolveSourceName()
}

// resolveBox works out all that the task's box is made with.
func (e *Engine) resolveBox(ctx context.Context, t *task) (err error) {
	name := strings.ToLower(cmp.Or(strings.TrimSpace(t.Language), path.Ext(t.Filename), path.Ext(t.SourceName)))
	if t.language, err = e.Languages.Lookup(ctx, name); err != nil {
		return err
	}
	if err = e.resolveSession(ctx, t); err != nil {
		return err
	}
	if err = e.resolveEnvironment(ctx, t); err != nil {
		return err
	}
	if t.Session != "" || t.language.Describe().Name == ShellLanguage {
		t.companions = Companions(ctx, e.Languages, t.language)
	}
	if err = cmp.Or(e.resolveProject(t), t.resolveMounts(), t.resolveWorkdir()); err != nil {
		return err
	}
	e.resolveProjectTools(t)
	return cmp.Or(t.resolveLimits(), t.checkTerminal(), checkVariables(t.Env, t.environment.Grants))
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

// resolveSourceName refuses a filename that the source can't have. A front end's SourceName is only a preference.
func (t *task) resolveSourceName() error {
	language, others := t.language.Describe(), slices.Concat(t.files, t.modules)
	for _, streamed := range t.inputs.streamed() {
		others = append(others, Blob{Path: streamed.Path})
	}
	name := cmp.Or(t.Filename, t.SourceName)
	if t.Session != "" && language.Worker == nil {
		name = cmp.Or(name, "_call") // main may be a file of the session's
	}
	t.source.Path = sourceName(name, language, others)
	if t.Filename == "" || strings.EqualFold(t.source.Path, name) || t.source.Path == name+language.Extensions[0] && path.Ext(name) == "" {
		return nil
	}
	if t.source.Path != sourceName(name, language, nil) {
		return Errorf(ErrBadRequest, "the filename %.100q is also the name of a file that was sent: rename one", name)
	}
	return Errorf(ErrBadRequest, "%.100q can't be the filename of %s code: give a name without a folder or a leading hyphen that ends in %s",
		name, language.Name, strings.Join(language.Extensions, " or "))
}

// Companions lists the installed languages other than the given one.
func Companions(ctx context.Context, languages Languages, language Language) []Language {
	all, _ := languages.List(ctx) // a broken plugin is a language that the box lacks
	return slices.DeleteFunc(slices.Clone(all), func(other Language) bool { return other.Describe().Name == language.Describe().Name })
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
