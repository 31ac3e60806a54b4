package opa

import (
	"context"
	"fmt"
	"slices"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/tester"
)

// TestResult is how one of the user's Rego tests ended.
type TestResult struct {
	Name string
	// Place is "FILE:LINE".
	Place           string
	Failed, Skipped bool
	// Problem is set when the test failed with an error, and not by being false.
	Problem error
	// Printed is the output of its print calls.
	Printed string
}

// Test runs the rules named test_… in the folder's _test.rego files. It is an error to have none.
func (f *Folder) Test(ctx context.Context) ([]TestResult, error) {
	if _, err := f.load(); err != nil {
		return nil, err
	}
	files, modules := f.last.Load().sources, map[string]*ast.Module{}
	for _, path := range files.paths() {
		module, err := parse(path, files[path])
		if err != nil {
			return nil, err
		}
		modules[path] = module
	}
	finished, err := tester.NewRunner().
		SetCompiler(newCompiler().WithEnablePrintStatements(true)).SetModules(modules).
		CapturePrintOutput(true).RaiseBuiltinErrors(true).SetTimeout(decisionTimeout).
		RunTests(ctx, nil)
	if err != nil {
		return nil, withLocation(err)
	}
	var ended []*tester.Result
	for r := range finished {
		ended = append(ended, r)
	}
	// The tests run in parallel.
	slices.SortFunc(ended, func(a, b *tester.Result) int { return a.Location.Compare(b.Location) })
	var results []TestResult
	for _, r := range ended {
		results = append(results, TestResult{
			Name: r.Name, Place: place(r.Location), Failed: r.Fail || r.Error != nil, Skipped: r.Skip,
			Problem: withLocation(r.Error), Printed: string(r.Output),
		})
	}
	if len(results) == 0 {
		return nil, fmt.Errorf("%s contains no tests: write rules named test_… in a file whose name ends in _test.rego", f.path)
	}
	return results, ctx.Err()
}
