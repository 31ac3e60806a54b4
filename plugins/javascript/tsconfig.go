package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
	"github.com/tailscale/hujson"

	"sandbox/core/sdk"
)

const configFile = "tsconfig.json"

// compilerOptions are the options of a tsconfig.json that change how a source is compiled.
type compilerOptions map[string]any

// honoured lists them. Inspection does not see the file, so none may add to what a source imports or calls. That rules out
// paths and baseUrl, for example.
var honoured = []string{
	"experimentalDecorators", "useDefineForClassFields", "target", "strict", "alwaysStrict",
	"verbatimModuleSyntax", "preserveValueImports", "importsNotUsedAsValues",
}

// with gives the options as a tsconfig for esbuild, with some more turned on.
func (o compilerOptions) with(enabled ...string) string {
	if len(o)+len(enabled) == 0 {
		return ""
	}
	all := compilerOptions{}
	maps.Copy(all, o)
	for _, name := range enabled {
		all[name] = true
	}
	encoded, _ := json.Marshal(map[string]any{"compilerOptions": all}) // The values came from JSON.
	return string(encoded)
}

// configs are a request's settings files, by their paths in lower case. Those of a mount are absolute.
type configs map[string]*sdk.File

func isConfig(file *sdk.File) bool { return strings.EqualFold(path.Ext(file.GetPath()), ".json") }

func newConfigs(siblings []*sdk.File) configs {
	c := configs{}
	for _, file := range siblings {
		if isConfig(file) {
			c[strings.ToLower(file.GetPath())] = file
		}
	}
	return c
}

// nearest finds the tsconfig.json in a source's folder or above it, and otherwise the innermost one of a mount.
func (c configs) nearest(source string) (found string) {
	for dir := strings.ToLower(source); dir != "." && dir != "/"; {
		if dir = path.Dir(dir); c[path.Join(dir, configFile)] != nil {
			return path.Join(dir, configFile)
		}
	}
	for name := range c {
		if path.IsAbs(name) && path.Base(name) == configFile && len(name) > len(found) {
			found = name
		}
	}
	return found
}

// apply gives a TypeScript source its options.
func (c configs) apply(file source) (source, *sdk.SyntaxError) {
	if !file.typed {
		return file, nil
	}
	file.options = compilerOptions{}
	problem := c.read(c.nearest(file.name), file.options, map[string]bool{})
	if len(file.options) > 0 {
		// Source that inspection could not read must not run because of some other option.
		inspected := file
		inspected.options = compilerOptions{legacyDecorators: file.options[legacyDecorators] == true}
		if len(inspected.transform(api.TransformOptions{}).Errors) > 0 {
			return inspected, problem
		}
	}
	return file, problem
}

// read adds the options of a file, and of those that it extends, where there are none yet. A file that is not among the
// configs, such as one in a package, adds none.
func (c configs) read(name string, options compilerOptions, seen map[string]bool) *sdk.SyntaxError {
	file := c[name]
	if seen[name] || strings.TrimSpace(string(file.GetContent())) == "" {
		return nil
	}
	seen[name] = true
	var parsed struct {
		Extends         any             `json:"extends"`
		CompilerOptions compilerOptions `json:"compilerOptions"`
	}
	// A comment needs a line end, and Standardize overwrites its input.
	standard, err := hujson.Standardize(append(slices.Clone(file.GetContent()), '\n'))
	if err != nil {
		return configError(file, err)
	} else if json.Unmarshal(standard, &parsed) != nil {
		return &sdk.SyntaxError{File: file.GetPath(), Line: 1, Column: 1, Message: "the file and its compilerOptions must be objects"}
	}
	for _, option := range honoured {
		value, isSet := parsed.CompilerOptions[option]
		if _, overridden := options[option]; isSet && !overridden {
			options[option] = value
		}
	}
	bases, isList := parsed.Extends.([]any)
	if !isList {
		bases = []any{parsed.Extends}
	}
	for _, base := range slices.Backward(bases) {
		if relative, _ := base.(string); strings.HasPrefix(relative, ".") {
			extended := path.Join(path.Dir(name), strings.TrimSuffix(strings.ToLower(relative), ".json")+".json")
			if problem := c.read(extended, options, seen); problem != nil {
				return problem
			}
		}
	}
	return nil
}

func configError(file *sdk.File, err error) *sdk.SyntaxError {
	problem := &sdk.SyntaxError{File: file.GetPath(), Line: 1, Column: 1}
	place, cause, _ := strings.Cut(strings.TrimPrefix(err.Error(), "hujson: "), ": ")
	_, _ = fmt.Sscanf(place, "line %d, column %d", &problem.Line, &problem.Column) // The library has only this text to give.
	problem.Message = "this is not valid JSON: " + strings.ToValidUTF8(cause, "\uFFFD")
	return problem
}
