package main

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/evanw/esbuild/pkg/api"

	"sandbox/core/sdk"
)

// These are options of a tsconfig.json.
const (
	keepImports      = "verbatimModuleSyntax"
	legacyDecorators = "experimentalDecorators"
)

func oldestNode() []api.Engine { return []api.Engine{{Name: api.EngineNode, Version: "20.10"}} }

// source is a file for esbuild, which only ever transforms it and so reads no other.
type source struct {
	name, text string
	typed      bool
	// rewritten is set if the text is no longer that of the file.
	rewritten bool
	options   compilerOptions
}

func newSource(file *sdk.File, language string) source {
	typed := language == typescript || slices.Contains([]string{".ts", ".mts", ".cts"}, path.Ext(file.GetPath()))
	return source{name: file.GetPath(), text: string(file.GetContent()), typed: typed}
}

func (s source) transform(options api.TransformOptions) api.TransformResult {
	options.Loader = api.LoaderJS
	if s.typed {
		options.Loader = api.LoaderTS
	}
	options.TsconfigRaw = cmp.Or(options.TsconfigRaw, s.options.with())
	options.Sourcefile = path.Base(s.name)
	options.SourcesContent = api.SourcesContentExclude
	options.Charset = api.CharsetUTF8
	return api.Transform(s.text, options)
}

// isModule reports whether the source has to run as an ES module.
func (s source) isModule() bool {
	switch path.Ext(s.name) {
	case ".mjs", ".mts":
		return true
	case ".cjs":
		return false
	}
	if !s.mentions("import", "export", "await") {
		return false
	}
	// esbuild doesn't say which kind of file it saw, but it refuses a top-level return in a module.
	s.text += "\n;return"
	problems := s.transform(api.TransformOptions{}).Errors
	// It also takes a variable named await, which no module can have, for the operator.
	return anyStartsWith(problems, "Top-level return") && !anyStartsWith(problems, `Cannot use "await" as an identifier`)
}

func anyStartsWith(problems []api.Message, text string) bool {
	return slices.ContainsFunc(problems, func(problem api.Message) bool { return strings.HasPrefix(problem.Text, text) })
}

// mentions is a quick test that saves work when it fails. It proves nothing when it passes.
func (s source) mentions(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(s.text, word) })
}

// commonJSNames lists the variables of CommonJS that the source uses without declaring them.
func (s source) commonJSNames() []string {
	const marker = "__sandbox_undeclared_"
	names := []string{"require", "module", "exports", "__dirname", "__filename"}
	if !s.mentions(names...) {
		return nil
	}
	define := map[string]string{}
	for _, name := range names {
		define[name] = marker + name
	}
	code := s.transform(api.TransformOptions{Define: define}).Code
	return slices.DeleteFunc(names, func(name string) bool { return !bytes.Contains(code, []byte(marker+name)) })
}

func syntaxErrors(problems []api.Message, file string) []*sdk.SyntaxError {
	var found []*sdk.SyntaxError
	for _, problem := range problems[:min(len(problems), 20)] {
		converted := &sdk.SyntaxError{Message: strings.ToValidUTF8(problem.Text, "\uFFFD"), Line: 1, Column: 1, File: file}
		if at := problem.Location; at != nil {
			converted.Line = uint32(at.Line)
			converted.Column += uint32(utf8.RuneCountInString(at.LineText[:min(at.Column, len(at.LineText))]))
		}
		found = append(found, converted)
	}
	return found
}
