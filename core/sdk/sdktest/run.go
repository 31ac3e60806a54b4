//go:build unix

package sdktest

import (
	"context"
	"os"
	"os/exec"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"sandbox/core/sdk"
)

// Program is a test's own code. It runs unconfined, in a temporary folder.
type Program struct {
	Code  string
	Files map[string]string
	Args  []string
	Stdin string
	// LastValue asks for the value of a program's last expression.
	LastValue bool
	// Preload is $SANDBOX_PRELOAD, and Early are files beneath the box's root that are there when the interpreter boots.
	Preload string
	Early   map[string]string
}

// Outcome is what a run did. The path of its folder reads /sandbox.
type Outcome struct {
	Stdout, Stderr string
	ExitCode       int
	// Made holds the files that the run added to the working folder.
	Made map[string]string
	// Outputs holds the rich values by name, and is nil if there are none.
	Outputs map[string]string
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

// Run runs the program as the plugin plans it, through the interpreter if there is one.
func (tc Toolchain) Run(t testing.TB, program Program) Outcome {
	t.Helper()
	plan := tc.plan(t, tc.request(program))
	b := tc.newBox(t, program)
	if tc.Language.GetWorker() == nil {
		b.put(program, plan.GetFiles()...)
		return b.finish(b.start(plan.GetRun(), program.Args))
	}

	w := b.boot(tc.Language.GetWorker(), program.Preload)
	b.put(program, plan.GetFiles()...)
	w.send("run", plan, program)
	return b.finish(w.cmd)
}

// RunBare runs the program with the interpreter alone, for comparison.
func (tc Toolchain) RunBare(t testing.TB, program Program) Outcome {
	t.Helper()
	b := tc.newBox(t, program)
	b.put(program, sdk.InWorkDir(tc.request(program).GetSource()))
	return b.finish(b.start(&sdk.Step{Command: []string{sdk.Executable, sdk.SourceName}}, program.Args))
}

func (tc Toolchain) plan(t testing.TB, req *sdk.PlanRequest) *sdk.RunPlan {
	t.Helper()
	plan, err := tc.Plugin.Plan(t.Context(), req)
	check(t, err)
	if len(plan.GetErrors()) > 0 {
		t.Fatalf("no plan: %v", plan.GetErrors())
	}
	return plan
}

func (tc Toolchain) request(program Program) *sdk.PlanRequest {
	req := &sdk.PlanRequest{
		Language:  tc.Language.GetName(),
		LastValue: program.LastValue,
		Source:    &sdk.File{Path: "main" + tc.Language.GetExtensions()[0], Content: []byte(program.Code)},
	}
	description, _ := tc.Plugin.Describe(context.Background())
	for name, content := range program.Files {
		for _, language := range description.GetLanguages() {
			if slices.Contains(language.GetExtensions(), path.Ext(name)) || path.Base(name) == language.GetConfigFile() {
				req.Siblings = append(req.Siblings, &sdk.File{Path: name, Content: []byte(content)})
			}
		}
	}
	return req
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
