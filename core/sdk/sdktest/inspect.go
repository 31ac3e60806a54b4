// Package sdktest helps to test a plugin without a host.
package sdktest

import (
	"fmt"
	"strings"
	"testing"

	"sandbox/core/sdk"
)

// Inspect gives the facts about code.
func Inspect(t testing.TB, plugin sdk.Plugin, language, code string) *sdk.Facts {
	t.Helper()
	facts, err := plugin.Inspect(t.Context(), &sdk.InspectRequest{Language: language, Source: &sdk.File{Path: "main", Content: []byte(code)}})
	check(t, err)
	return facts
}

// Summary writes the first syntax error and the findings as a table test expects them: "1:3 syntax; 2:1 eval exec".
func Summary(facts *sdk.Facts) string {
	var parts []string
	if problems := facts.GetSyntaxErrors(); len(problems) > 0 {
		parts = append(parts, fmt.Sprintf("%d:%d syntax", problems[0].GetLine(), problems[0].GetColumn()))
	}
	for _, f := range facts.GetFindings() {
		parts = append(parts, fmt.Sprintf("%d:%d %s %s", f.GetLine(), f.GetColumn(), f.GetCapability(), f.GetSymbol()))
	}
	return strings.Join(parts, "; ")
}

// FindingsByLine writes each finding without its column, on which two parsers may differ: "2 eval exec".
func FindingsByLine(facts *sdk.Facts) (findings []string) {
	for _, f := range facts.GetFindings() {
		findings = append(findings, fmt.Sprintf("%d %s %s", f.GetLine(), f.GetCapability(), f.GetSymbol()))
	}
	return findings
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
