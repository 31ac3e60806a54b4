package opa

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"sandbox/core"
)

// violationsRule gathers [verdict, place, message] from each of a package's deny and ask rules.
const violationsRule = "__objections__"

// A rule can fire for every line of its input, or quote all of it.
const (
	maxViolations = 10
	maxMessage    = 900
)

// userRules has a query for each package in which the user has a deny or ask rule.
type userRules map[string]*query

type violation struct {
	verdict        core.Verdict
	place, message string
}

func compileUserRules(files sources) (userRules, error) {
	modules, err := parseUserFiles(files)
	if err != nil || len(modules) == 0 {
		return nil, err
	}
	rules := userRules{}
	for _, module := range modules {
		for _, rule := range module.Rules {
			if isVerdictRule(rule) {
				module.Rules = append(module.Rules, violationRule(rule))
				rules[queryOf(module)] = nil
			}
		}
	}
	compiler := newCompiler()
	if compiler.Compile(modules); compiler.Failed() {
		return nil, withLocation(compiler.Errors)
	}
	if err := checkReferences(compiler); err != nil {
		return nil, err
	}
	for name := range rules {
		if rules[name], err = prepare(compiler, map[string]any{}, name, violationsRule); err != nil {
			return nil, err
		}
	}
	return rules, nil
}

// parseUserFiles leaves the tests out: they must not slow decisions down, nor stop them while half written.
func parseUserFiles(files sources) (map[string]*ast.Module, error) {
	modules := map[string]*ast.Module{}
	for _, path := range files.paths() {
		if isTestFile(path) {
			if err := checkOnlyTests(path, files[path]); err != nil {
				return nil, err
			}
			continue
		}
		module, err := parse(path, files[path])
		if err != nil {
			return nil, err
		}
		if err := checkHeads(module); err != nil {
			return nil, err
		}
		modules[path] = module
	}
	return modules, nil
}

// queryOf is empty for a package of helpers.
func queryOf(module *ast.Module) string {
	for name := range inputTypes() {
		if module.Package.Path.Equal(packagePath(name)) {
			return name
		}
	}
	return ""
}

func ruleName(rule *ast.Rule) string { return rule.Head.Ref()[0].String() }

func isVerdictName(name string) bool { return name == string(core.Deny) || name == string(core.Ask) }

func isVerdictRule(rule *ast.Rule) bool {
	return isVerdictName(ruleName(rule)) && queryOf(rule.Module) != ""
}

// violationRule copies a deny or ask rule into one that also returns its file and line, which a set of messages lacks.
func violationRule(rule *ast.Rule) *ast.Rule {
	tagged := rule.Copy()
	head := tagged.Head
	head.Name, head.Reference = violationsRule, ast.Ref{ast.VarTerm(violationsRule).SetLocation(rule.Location)}
	head.Key = ast.ArrayTerm(ast.StringTerm(ruleName(rule)), ast.StringTerm(place(rule.Location)), head.Key).SetLocation(rule.Location)
	return tagged
}

func (f *Folder) violations(ctx context.Context, name string, input []byte) ([]violation, error) {
	rules, err := f.load()
	if err != nil || rules[name] == nil {
		return nil, err
	}
	value, err := rules[name].evaluate(ctx, input)
	if err != nil {
		return nil, err
	}
	// Only violationRule defines this rule, so all but the message has a known type.
	var violations []violation
	for _, item := range value.([]any) {
		parts := item.([]any)
		v := violation{verdict: core.Verdict(parts[0].(string)), place: parts[1].(string)}
		message, ok := parts[2].(string)
		if !ok {
			return nil, &core.RuleError{Place: v.place, Problem: "this rule's message is not a string: make it a sentence, with sprintf if need be"}
		}
		v.message = cmp.Or(fmt.Sprintf("%.*s", maxMessage, strings.TrimSpace(message)), "One of the user's rules matched, but has no message.")
		violations = append(violations, v)
	}
	return violations, nil
}

// tighten returns the strictest verdict of all, with the reasons for that verdict alone.
func tighten(decision core.Decision, violations []violation) core.Decision {
	strictness := []core.Verdict{core.Allow, core.Ask, core.Deny}
	for _, v := range violations {
		if slices.Index(strictness, v.verdict) > slices.Index(strictness, decision.Verdict) {
			decision.Verdict, decision.Reasons = v.verdict, nil
		}
	}
	for _, v := range violations {
		if v.verdict == decision.Verdict && len(decision.UserRules) < maxViolations {
			decision.Reasons, decision.UserRules = append(decision.Reasons, v.message), append(decision.UserRules, v.place)
		}
	}
	return decision
}
