package opa

// In Rego a misspelt name is merely undefined, and so turns a denial off. These checks make it an error.

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/open-policy-agent/opa/v1/ast"

	"sandbox/core"
)

func inputTypes() map[string]reflect.Type {
	return map[string]reflect.Type{
		codeQuery: reflect.TypeFor[core.CodeQuery](), toolQuery: reflect.TypeFor[core.ToolQuery](), changesQuery: reflect.TypeFor[core.ChangeQuery](),
	}
}

func checkHeads(module *ast.Module) error {
	for _, rule := range module.Rules {
		name := ruleName(rule)
		if name == violationsRule {
			return errorAt(rule.Location, "the name %s is reserved: choose another", name)
		}
		if isVerdictRule(rule) && (rule.Head.RuleKind() != ast.MultiValue || len(rule.Head.Ref()) > 1) {
			return errorAt(rule.Location, `%s is a set of messages: write %[1]s contains "Why." if { ... }`, name)
		}
	}
	return nil
}

// checkOnlyTests catches a policy whose name happens to end like a test's, such as no_npm_test.rego.
func checkOnlyTests(path, text string) error {
	for i, line := range strings.Split(text, "\n") {
		if words := strings.Fields(line); len(words) > 1 && isVerdictName(words[0]) && words[1] == "contains" {
			return errorAt(&ast.Location{File: path, Row: i + 1}, "a rule in a _test.rego file decides nothing: move it, or rename the file")
		}
	}
	return nil
}

// checkReferences requires that each rule can affect a verdict, and that what it refers to exists.
func checkReferences(compiler *ast.Compiler) error {
	var all []*ast.Rule
	for _, path := range slices.Sorted(maps.Keys(compiler.Modules)) {
		all = append(all, compiler.Modules[path].Rules...)
	}
	all = slices.DeleteFunc(all, func(rule *ast.Rule) bool { return ruleName(rule) == violationsRule })

	used := map[*ast.Rule]bool{}
	pending := slices.DeleteFunc(slices.Clone(all), func(rule *ast.Rule) bool { return !isVerdictRule(rule) })
	for len(pending) > 0 {
		rule := pending[0]
		if pending = pending[1:]; used[rule] {
			continue
		}
		used[rule] = true
		needed, err := dependencies(compiler, rule)
		if err != nil {
			return err
		}
		pending = append(pending, needed...)
	}
	for _, rule := range all {
		if !used[rule] {
			return errorAt(rule.Location, "%s in %s has no effect: only deny and ask in package sandbox.tool, sandbox.code or sandbox.changes decide, "+
				"so correct the name, use the rule from one of those, or remove it", ruleName(rule), rule.Module.Package)
		}
	}
	return nil
}

func dependencies(compiler *ast.Compiler, rule *ast.Rule) (needed []*ast.Rule, err error) {
	input := inputTypes()[queryOf(rule.Module)]
	ast.WalkRefs(rule, func(ref ast.Ref) bool {
		location := ref[len(ref)-1].Location
		if location == nil {
			location = rule.Location
		}
		switch {
		case err != nil:
		case ref.HasPrefix(ast.DefaultRootRef):
			rules := compiler.GetRulesDynamicWithOpts(ref, ast.RulesOptions{IncludeHiddenModules: true})
			if needed = append(needed, rules...); len(rules) == 0 {
				err = errorAt(location, "no policy file defines %s: correct the name", ref.GroundPrefix())
			}
		case ref.HasPrefix(ast.InputRootRef) && input != nil:
			err = checkFields(location, ref, input)
		}
		return false
	})
	return needed, err
}

// checkFields follows a reference into the input for as long as the input's shape is known.
func checkFields(location *ast.Location, ref ast.Ref, shape reflect.Type) error {
	for i := 1; i < len(ref); i++ {
		if shape.Kind() == reflect.Pointer {
			shape = shape.Elem()
		}
		key, named := ref[i].Value.(ast.String)
		switch {
		case shape.Kind() == reflect.Slice:
			shape = shape.Elem()
		case shape.Kind() == reflect.Struct && named:
			fields := jsonFields(shape)
			if shape = fields[string(key)]; shape == nil {
				return errorAt(location, "the input has no field %s there: use one of %s", key, strings.Join(slices.Sorted(maps.Keys(fields)), ", "))
			}
		default:
			return nil
		}
	}
	return nil
}

func jsonFields(shape reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, field := range reflect.VisibleFields(shape) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			fields[name] = field.Type
		}
	}
	return fields
}
