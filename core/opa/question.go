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
	"time"

	"github.com/open-policy-agent/opa/v1/ast"
	"github.com/open-policy-agent/opa/v1/metrics"
	"github.com/open-policy-agent/opa/v1/rego"
	"github.com/open-policy-agent/opa/v1/storage/inmem"

	"sandbox/core"
)

// decisionTimeout stops a rule that would otherwise hold a request for ever.
const decisionTimeout = 5 * time.Second

// question is the compiled rule data.sandbox.NAME.decision.
type question struct{ query rego.PreparedEvalQuery }

// compile reads the folder called name: its Rego files, and its data.json as data.NAME.
func compile(rules fs.FS, name string) (*question, error) {
	allowed := capabilities()
	modules, err := parseModules(rules, name, allowed)
	if err != nil {
		return nil, err
	}
	compiler := ast.NewCompiler().WithCapabilities(allowed)
	if compiler.Compile(modules); compiler.Failed() {
		return nil, compiler.Errors[0]
	}
	data, err := readData(rules, path.Join(name, "data.json"))
	if err != nil {
		return nil, err
	}
	decision := ast.DefaultRootRef.Concat([]*ast.Term{ast.StringTerm("sandbox"), ast.StringTerm(name), ast.StringTerm("decision")})
	query, err := rego.New(
		rego.ParsedQuery(ast.NewBody(ast.NewExpr(ast.NewTerm(decision)))),
		rego.Compiler(compiler),
		rego.Capabilities(allowed),
		rego.Store(inmem.NewFromObjectWithOpts(map[string]any{name: data}, inmem.OptReturnASTValuesOnRead(true))),
		// Otherwise a failing call makes its rule undefined, and a denial vanishes.
		rego.StrictBuiltinErrors(true),
	).PrepareForEval(context.Background())
	if err != nil {
		return nil, err
	}
	return &question{query}, nil
}

// capabilities leave out each built-in function that can reach the network or the host.
func capabilities() *ast.Capabilities {
	allowed := &ast.Capabilities{Features: ast.Features, AllowNet: []string{}}
	for _, builtin := range ast.Builtins {
		followsReferences := builtin == ast.JSONMatchSchema || builtin == ast.JSONSchemaVerify
		if !builtin.Nondeterministic && !followsReferences {
			allowed.Builtins = append(allowed.Builtins, builtin)
		}
	}
	return allowed
}

func parseModules(rules fs.FS, folder string, allowed *ast.Capabilities) (map[string]*ast.Module, error) {
	names, err := fs.Glob(rules, path.Join(folder, "*.rego"))
	if err != nil {
		return nil, err
	}
	modules := map[string]*ast.Module{}
	for _, name := range names {
		if strings.HasSuffix(name, "_test.rego") {
			continue
		}
		source, err := fs.ReadFile(rules, name)
		if err != nil {
			return nil, err
		}
		options := ast.ParserOptions{RegoVersion: ast.RegoV1, Capabilities: allowed}
		if modules[name], err = ast.ParseModuleWithOpts(name, string(core.CleanText(source)), options); err != nil {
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

// decide evaluates the question with the JSON form of facts as its input.
func (q *question) decide(ctx context.Context, facts any) (core.Decision, error) {
	text, err := json.Marshal(facts)
	if err != nil {
		return core.Decision{}, err
	}
	input, err := ast.ValueFromReader(bytes.NewReader(text))
	if err != nil {
		return core.Decision{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, decisionTimeout)
	defer cancel()
	results, err := q.query.Eval(ctx, rego.EvalParsedInput(input), rego.EvalMetrics(metrics.NoOp()))
	if err != nil {
		return core.Decision{}, err
	}
	if len(results) != 1 {
		return core.Decision{}, errors.New("the rule `decision` is undefined for this input")
	}
	return parseDecision(results[0].Expressions[0].Value)
}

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
