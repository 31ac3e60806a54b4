//go:build unix

package sdktest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"sandbox/core/sdk"
)

// Program is a test's own code. It runs unconfined, in a temporary folder.
type Program struct {
	Code  string
	Files map[string]string
	Args  []string
	Stdin string
}

// Outcome is what a run did. The path of its folder reads /sandbox.
type Outcome struct {
	Stdout, Stderr string
	ExitCode       int
	// Made holds the files that the run added to the working folder.
	Made map[string]string
}

// Toolchain is a language of a plugin, with its real executable.
type Toolchain struct {
	Plugin     sdk.Plugin
	Language   *sdk.Language
	Executable string
	// Needs are the other paths that locating printed.
	Needs []string
}

// Locate finds a language's toolchain as a host would, so the language's variable picks another.
func Locate(t testing.TB, plugin sdk.Plugin, name string) Toolchain {
	t.Helper()
	description, err := plugin.Describe(t.Context())
	check(t, err)
	languages := description.GetLanguages()
	language := languages[slices.IndexFunc(languages, func(l *sdk.Language) bool { return l.GetName() == name })]
	toolchain := language.GetToolchain()
	executable := os.Getenv(toolchain.GetVariable())
	if executable == "" {
		executable, err = exec.LookPath(toolchain.GetExecutables()[0])
		check(t, err)
	}
	paths := []string{executable}
	if args := toolchain.GetLocateArgs(); len(args) > 0 {
		printed, err := exec.CommandContext(t.Context(), executable, args...).Output()
		check(t, err)
		paths = strings.Split(strings.TrimSpace(string(printed)), "\n")
	}
	return Toolchain{Plugin: plugin, Language: language, Executable: paths[0], Needs: paths[1:]}
}

// Run runs the program as the plugin plans it, through the worker if there is one.
func (tc Toolchain) Run(t testing.TB, program Program) Outcome {
	t.Helper()
	plan, err := tc.Plugin.Plan(t.Context(), tc.request(program))
	check(t, err)
	if len(plan.GetErrors()) > 0 {
		t.Fatalf("no plan: %v", plan.GetErrors())
	}
	b := tc.newBox(t, program)
	worker := tc.Language.GetWorker()
	if worker == nil {
		b.write(plan.GetFiles()...)
		return b.finish(b.start(plan.GetRun(), program.Args))
	}

	b.write(worker.GetFiles()...)
	host, guest := socketPair(t)
	cmd := b.start(worker.GetStep(), nil, guest)
	check(t, guest.Close())
	const ready = "5\nready"
	if greeting, _ := io.ReadAll(io.LimitReader(host, int64(len(ready)))); string(greeting) != ready {
		t.Fatalf("the worker sent %q: %+v", greeting, b.finish(cmd))
	}
	b.write(plan.GetFiles()...)
	message := strings.Join(slices.Concat([]string{"run"}, b.expand(plan.GetHandoff()), program.Args), "\x00")
	_, err = fmt.Fprintf(host, "%d\n%s", len(message), message)
	check(t, err)
	return b.finish(cmd)
}

// RunBare runs the program with the interpreter alone, for comparison.
func (tc Toolchain) RunBare(t testing.TB, program Program) Outcome {
	t.Helper()
	b := tc.newBox(t, program)
	b.write(sdk.InWorkDir(tc.request(program).GetSource()))
	return b.finish(b.start(&sdk.Step{Command: []string{sdk.Executable, sdk.SourceName}}, program.Args))
}

func (tc Toolchain) request(program Program) *sdk.PlanRequest {
	req := &sdk.PlanRequest{
		Language: tc.Language.GetName(),
		Source:   &sdk.File{Path: "main" + tc.Language.GetExtensions()[0], Content: []byte(program.Code)},
	}
	description, _ := tc.Plugin.Describe(context.Background())
	for name, content := range program.Files {
		for _, language := range description.GetLanguages() {
			if slices.Contains(language.GetExtensions(), path.Ext(name)) {
				req.Siblings = append(req.Siblings, &sdk.File{Path: name, Content: []byte(content)})
			}
		}
	}
	return req
}

// box is a folder laid out as a box is.
type box struct {
	t              testing.TB
	root, stdin    string
	placeholders   *strings.Replacer
	given          map[string]bool
	stdout, stderr bytes.Buffer
}

func (tc Toolchain) newBox(t testing.TB, program Program) *box {
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	check(t, os.Mkdir(filepath.Join(root, sdk.WorkDir), 0o700))
	b := &box{t: t, root: root, stdin: program.Stdin, given: map[string]bool{}, placeholders: strings.NewReplacer(
		sdk.BoxRoot, root, sdk.Executable, tc.Executable, sdk.SourceName, "main"+tc.Language.GetExtensions()[0],
	)}
	for name, content := range program.Files {
		b.write(&sdk.File{Path: sdk.WorkDir + name, Content: []byte(content)})
	}
	return b
}

func (b *box) write(files ...*sdk.File) {
	for _, file := range files {
		target := filepath.Join(b.root, file.GetPath())
		check(b.t, os.MkdirAll(filepath.Dir(target), 0o700))
		check(b.t, os.WriteFile(target, file.GetContent(), 0o600))
		b.given[file.GetPath()] = true
	}
}

func (b *box) expand(texts []string) []string {
	expanded := make([]string, len(texts))
	for i, text := range texts {
		expanded[i] = b.placeholders.Replace(text)
	}
	return expanded
}

func (b *box) start(step *sdk.Step, args []string, extra ...*os.File) *exec.Cmd {
	command := append(b.expand(step.GetCommand()), args...)
	cmd := exec.CommandContext(b.t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.ExtraFiles = filepath.Join(b.root, sdk.WorkDir), extra
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(b.stdin), &b.stdout, &b.stderr
	cmd.Env = []string{"PATH=/usr/bin:/bin", "LANG=C.UTF-8", "HOME=" + filepath.Join(b.root, "home")}
	for name, value := range step.GetVariables() {
		cmd.Env = append(cmd.Env, name+"="+b.placeholders.Replace(value))
	}
	check(b.t, cmd.Start())
	return cmd
}

func (b *box) finish(cmd *exec.Cmd) Outcome {
	_ = cmd.Wait() // The exit code says the same.
	outcome := Outcome{
		Stdout:   strings.ReplaceAll(b.stdout.String(), b.root, "/sandbox"),
		Stderr:   strings.ReplaceAll(b.stderr.String(), b.root, "/sandbox"),
		ExitCode: cmd.ProcessState.ExitCode(),
		Made:     map[string]string{},
	}
	work := os.DirFS(cmd.Dir)
	check(b.t, fs.WalkDir(work, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || b.given[sdk.WorkDir+name] {
			return err
		}
		content, err := fs.ReadFile(work, name)
		outcome.Made[name] = string(content)
		return err
	}))
	return outcome
}

func socketPair(t testing.TB) (host, guest *os.File) {
	// The lock keeps a parallel test's child from inheriting the pair.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	check(t, err)
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	host = os.NewFile(uintptr(pair[0]), "host")
	t.Cleanup(func() { _ = host.Close() })
	return host, os.NewFile(uintptr(pair[1]), "guest")
}

// Hint gives the cause of the first hint that matches, followed by its groups.
func (tc Toolchain) Hint(outcome Outcome) string {
	for _, hint := range tc.Language.GetHints() {
		if match := regexp.MustCompile(hint.GetPattern()).FindStringSubmatch(outcome.Stderr); match != nil {
			return strings.Join(append([]string{hint.GetCause()}, match[1:]...), " ")
		}
	}
	return ""
}
