package opa

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"
	"github.com/open-policy-agent/opa/v1/topdown"

	"sandbox/core"
)

// decisionTimeout stops a rule that would otherwise block a request forever.
const decisionTimeout = 5 * time.Second

// query is a compiled rule, ready for any input.
type query struct {
	prepared rego.PreparedEvalQuery
	// timePerByte of input is added to the timeout.
	timePerByte time.Duration
}

// compile reads the folder called name: its Rego files, and its data.json as data.NAME.
func compile(rules fs.FS, name string) (*query, error) {
	modules, err := parseModules(rules, name)
	if err != nil {
		return nil, err
	}
	compiler := newCompiler()
	if compiler.Compile(modules); compiler.Failed() {
		return nil, withLocation(compiler.Errors)
	}
	data, err := readData(rules, path.Join(name, "data.json"))
	if err != nil {
		return nil, err
	}
	return prepare(compiler, map[string]any{name: data}, name, "decision")
}

// prepare makes a query of the rule data.sandbox.NAME.RULE.
func prepare(compiler *ast.Compiler, data map[string]any, name, rule string) (*query, error) {
	prepared, err := rego.New(
		rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(packagePath(name).Append(ast.StringTerm(rule)))))),
		rego.Compiler(compiler),
		rego.Capabilities(capabilities()),
		rego.Store(inmem.NewFromObjectWithOpts(data, inmem.OptReturnASTValuesOnRead(true))),
		// Otherwise a failing call makes its rule undefined, and a denial vanishes.
		rego.StrictBuiltinErrors(true),
	).PrepareForEval(context.Background())
	if err != nil {
		return nil, err
	}
	if name == changesQuery {
		// A change set can have tens of thousands of paths, and a busy machine must not turn that into a denial.
		return &query{prepared: prepared, timePerByte: 10 * time.Microsecond}, nil
	}
	return &query{prepared: prepared}, nil
}

func packagePath(name string) ast.Ref {
	return ast.Ref{ast.DefaultRootDocument, ast.StringTerm("sandbox"), ast.StringTerm(name)}
}

// capabilities leave out each built-in function that can reach the network or the host.
var capabilities = sync.OnceValue(func() *ast.Capabilities {
	allowed := &ast.Capabilities{Features: ast.Features, AllowNet: []string{}}
	for _, builtin := range ast.Builtins {
		followsReferences := builtin == ast.JSONMatchSchema || builtin == ast.JSONSchemaVerify
		if !builtin.Nondeterministic && !followsReferences {
			allowed.Builtins = append(allowed.Builtins, builtin)
		}
	}
	return allowed
})

func newCompiler() *ast.Compiler { return ast.NewCompiler().WithCapabilities(capabilities()) }

func parse(name, source string) (*ast.Module, error) {
	options := ast.ParserOptions{RegoVersion: ast.RegoV1, Capabilities: capabilities()}
	// Rego ends a comment at LF alone, so where line ends are mixed it would swallow what an editor shows as rules.
	for i, line := range strings.Split(source, "\n") {
		if _, comment, _ := strings.Cut(line, "#"); strings.Contains(strings.TrimRight(comment, " \t\r"), "\r") {
			return nil, errorAt(&ast.Location{File: name, Row: i + 1}, "a comment ends in CR, but other lines end in LF: save the file with one kind of line end")
		}
	}
	module, err := ast.ParseModuleWithOpts(name, source, options)
	if err != nil {
		return nil, withLocation(err)
	}
	return module, nil
}

func parseModules(rules fs.FS, folder string) (map[string]*ast.Module, error) {
	names, err := fs.Glob(rules, path.Join(folder, "*.rego"))
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, name := range names {
		if isTestFile(name) {
			continue
		}
		source, err := fs.ReadFile(rules, name)
		if err != nil {
			return nil, err
		}
		if modules[name], err = parse(name, string(core.CleanText(source))); err != nil {
			return nil, err
		}
	}
	return modules, nil
}

func readData(rules fs.FS, name string) (map[string]any, error) {
	text, err := fs.ReadFile(rules, name)
	if err != nil {
		return nil, err
	}
	var data map[string]any
	if err := json.Unmarshal(text, &data); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// evaluate takes the input as JSON.
func (q *query) evaluate(ctx context.Context, input []byte) (any, error) {
	parsed, err := ast.ValueFromReader(bytes.NewReader(input))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout+time.Duration(len(input))*q.timePerByte)
	defer cancel()
	results, err := q.prepared.Eval(ctx, rego.EvalParsedInput(parsed), rego.EvalMetrics(metrics.NoOp()))
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("the rules were stopped before they finished (%w): make sure that none takes long", context.Cause(ctx))
	case err != nil:
		return nil, withLocation(err)
	case len(results) != 1:
		return nil, errors.New("the rule `decision` is undefined for this input")
	}
	return results[0].Expressions[0].Value, nil
}

// withLocation turns the first of OPA's errors into a [core.RuleError], if it has a location.
func withLocation(err error) error {
	if all, ok := errors.AsType[ast.Errors](err); ok && len(all) > 0 {
		err = all[0]
	}
	if e, ok := errors.AsType[*ast.Error](err); ok && e.Location != nil {
		return errorAt(e.Location, "%s", e.Message)
	}
	if e, ok := errors.AsType[*topdown.Error](err); ok && e.Location != nil {
		return errorAt(e.Location, "%s", e.Message)
	}
	return err
}

func errorAt(location *ast.Location, format string, args ...any) error {
	return &core.RuleError{Place: place(location), Problem: fmt.Sprintf(format, args...)}
}

func place(location *ast.Location) string { return fmt.Sprintf("%s:%d", location.File, location.Row) }

func parseDecision(value any) (core.Decision, error) {
	decision := core.Decision{Reasons: []string{}, Warnings: []string{}}
	text, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(text, &decision)
	}
	if err != nil {
		return core.Decision{}, fmt.Errorf("a decision is a verdict with lists of sentences: %w", err)
	}
	switch decision.Verdict {
	case core.Allow, core.Ask, core.Deny:
		return decision, nil
	}
	return core.Decision{}, fmt.Errorf("the verdict %q is not allow, ask or deny", decision.Verdict)
}
