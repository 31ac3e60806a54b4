package main

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	sitter "github.com/tree-sitter/go-tree-sitter"

	"sandbox/core/sdk"
)

//go:embed box/java.sh
var script []byte

const (
	scriptPath = sdk.SupportDir + "java.sh"
	// sourceDir has the copies that are compiled. javac insists that a file is named after its public class, and rejects a
	// byte-order mark.
	sourceDir = sdk.SupportDir + "java/"
)

func (plugin) Plan(_ context.Context, req *sdk.PlanRequest) (*sdk.RunPlan, error) {
	s, err := parse(req.GetSource().GetContent())
	if err != nil {
		return nil, err
	}
	defer s.Close()
	fileClass, mainClass := s.classes()
	name := req.GetSource().GetPath()
	if fileClass != "" {
		name = fileClass + ".java"
	}
	scriptFile := &sdk.File{Path: scriptPath, Content: script}
	plan := &sdk.RunPlan{
		Files: []*sdk.File{sdk.InWorkDir(req.GetSource()), scriptFile},
		Seed:  &sdk.Seed{Files: []*sdk.File{scriptFile}, Step: step("seed")},
		Build: step("build", req.GetCompilerOptions()...),
		Run:   step("run", mainClass),
	}
	for i, file := range append([]*sdk.File{{Path: name, Content: req.GetSource().GetContent()}}, req.GetSiblings()...) {
		if i > 0 && file.GetPath() == name {
			message := fmt.Sprintf("the code's class must be in %.100q, which is also a file that was sent: rename one", name)
			return &sdk.RunPlan{Errors: []*sdk.SyntaxError{{Message: message, Line: 1, Column: 1}}}, nil
		}
		plan.Files = append(plan.Files, &sdk.File{Path: sourceDir + file.GetPath(), Content: file.GetContent()})
		operand := file.GetPath()
		if strings.IndexAny(operand, "-@") == 0 { // javac would take it for an option, or for a file of options
			operand = "./" + operand
		}
		plan.Build.Command = append(plan.Build.Command, operand)
	}
	return plan, nil
}

func step(name string, arguments ...string) *sdk.Step {
	return &sdk.Step{Command: append([]string{"/bin/sh", sdk.BoxRoot + "/" + scriptPath, name, sdk.Executable, sdk.MemoryLimit}, arguments...)}
}

// classes gives the class that the file must be named after, if any, and the binary name of the one to run.
func (s *source) classes() (fileClass, mainClass string) {
	if s.isCompact() {
		return "Main", "Main"
	}
	var prefix, first string
	var runnable []string
	for _, node := range children(s.RootNode()) {
		if node.Kind() == "package_declaration" {
			for _, child := range children(node) {
				prefix = strings.Join(s.dotted(child), ".") + "."
			}
		}
		if !typeDeclarations[node.Kind()] {
			continue
		}
		name := s.name(node)
		if first = cmp.Or(first, name); isPublic(node) {
			fileClass, runnable = name, append(s.withMain(node, name), runnable...)
		} else {
			runnable = append(runnable, s.withMain(node, name)...)
		}
	}
	// A class can also inherit main. If there is none, the JVM says so.
	return fileClass, prefix + cmp.Or(append(runnable, fileClass, first, "Main")...)
}

func isPublic(declaration *sitter.Node) bool {
	modifiers := declaration.Child(0)
	cursor := modifiers.Walk()
	defer cursor.Close()
	return slices.ContainsFunc(modifiers.Children(cursor), func(modifier sitter.Node) bool { return modifier.Kind() == "public" })
}

// withMain lists a type if it has a main method, and then the types within it that have one.
func (s *source) withMain(declaration *sitter.Node, name string) (found []string) {
	members := children(declaration.ChildByFieldName("body"))
	if last := len(members) - 1; last >= 0 && members[last].Kind() == "enum_body_declarations" {
		members = children(members[last])
	}
	for _, member := range members {
		switch {
		case typeDeclarations[member.Kind()]:
			found = append(found, s.withMain(member, name+"$"+s.name(member))...)
		case member.Kind() == "method_declaration" && s.name(member) == "main":
			found = slices.Insert(found, 0, name)
		}
	}
	return found
}
