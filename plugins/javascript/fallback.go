package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/evanw/esbuild/pkg/api"

	"sandbox/core/sdk"
)

//go:embed parser/parse.cjs
var parserSource []byte

const unknownSyntax = "it uses syntax that sandbox's parser does not know"

// rejected gives the facts about a file in which esbuild found problems.
func rejected(file source, problems []api.Message) *sdk.Facts {
	if anyStartsWith(problems, "panic:") {
		return askNode(file, sdk.Uninspected("sandbox's parser crashed on the source"))
	}
	facts := &sdk.Facts{SyntaxErrors: syntaxErrors(problems, "")}
	if !file.typed {
		return askNode(file, facts)
	}
	// esbuild is TypeScript's compiler here, but with other options than inspection's.
	if _, problems := compile(file, false); len(problems) == 0 {
		return sdk.Uninspected(unknownSyntax)
	}
	facts.SyntaxConfirmed = true
	return facts
}

// askNode has the host consult Node.js, which can't read TypeScript.
func askNode(file source, facts *sdk.Facts) *sdk.Facts {
	if file.typed {
		return facts
	}
	// box/loader.cjs may add a statement to a module, which could complete it.
	return sdk.WithParser(facts, &sdk.Parser{Program: &sdk.File{Path: "parse.cjs", Content: parserSource}, Conclusive: !file.isModule()})
}

// simplified is one reading of a source, as parser/parse.cjs prints it.
type simplified struct {
	Code string `json:"code"`
	// Printed has the offset of each node in Code, and Original that in the source, in UTF-16 units.
	Printed  []int `json:"printed"`
	Original []int `json:"original"`
}

// inspectParsed reports what any reading of the source does.
func inspectParsed(file source, parsed []byte) (*sdk.Facts, error) {
	var readings []simplified
	if err := json.Unmarshal(parsed, &readings); err != nil || len(readings) == 0 {
		return nil, fmt.Errorf("the toolchain's parser printed no program: %.80q", parsed)
	}
	report, offsets := &sdk.Report{}, newLineIndex(file.text).offsets
	for _, reading := range readings {
		nodes, err := parseCode([]byte(reading.Code))
		if err != nil {
			return sdk.Uninspected(unknownSyntax), nil //nolint:nilerr // it is a fact about the source
		}
		inspectNodes(file, nodes, report, func(offset int) int {
			after, _ := slices.BinarySearch(reading.Printed, offset+1)
			return offsets[min(reading.Original[after-1], len(offsets)-1)]
		})
	}
	return report.Facts([]byte(file.text)), nil
}
