package mcp

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sandbox/core"
)

// reply is a tool's answer in two forms. Some clients show a model only the text and others only the data, so each
// says all that the model needs.
type reply struct {
	text    string
	data    any
	isError bool
}

func resultReply(result core.Result) reply {
	var text strings.Builder
	fmt.Fprintf(&text, "status: %s (exit code %d, %d ms)\n", result.Status, result.ExitCode, result.DurationMS)
	if result.Message != "" {
		fmt.Fprintln(&text, result.Message)
	}
	writeFindings(&text, result.Findings)
	if result.Stdout != "" {
		writeSection(&text, "stdout", result.Stdout)
	}
	if result.Stderr != "" {
		writeSection(&text, "stderr", result.Stderr)
	}
	if result.Status == core.StatusOK && result.Stdout == "" && result.Stderr == "" {
		text.WriteString("The program printed nothing.\n")
	}
	for _, file := range result.Files {
		writeSection(&text, fmt.Sprintf("file %q (%s)", file.Path, file.Encoding), file.Content)
	}
	for _, output := range result.Outputs {
		writeSection(&text, fmt.Sprintf("output %q", output.MIMEType), output.Data)
	}
	return reply{text: text.String(), data: result, isError: result.Status != core.StatusOK}
}

// assessmentReply is no error even for a denial: the question was answered.
func assessmentReply(assessment core.Assessment) reply {
	var text strings.Builder
	fmt.Fprintf(&text, "verdict: %s (%s, %s mode)\n", assessment.Verdict, assessment.Language, assessment.Mode)
	writeEach(&text, "reason", assessment.Reasons)
	writeEach(&text, "warning", assessment.Warnings)
	writeEach(&text, "syntax error", assessment.SyntaxErrors)
	writeFindings(&text, assessment.Findings)
	return reply{text: text.String(), data: assessment}
}

func overviewReply(overview core.Overview) reply {
	var text strings.Builder
	fmt.Fprintf(&text, "mode: %s (%s)\n", overview.Mode, overview.ModeSource)
	if overview.Backend.Problem != "" {
		fmt.Fprintf(&text, "backend: none, so no code can run: %s\n", overview.Backend.Problem)
	} else {
		fmt.Fprintf(&text, "backend: %s\n", overview.Backend.Name)
	}
	for _, enforcement := range overview.Backend.Enforcement {
		fmt.Fprintf(&text, "  %s: %s\n", enforcement.What, enforcement.How)
	}
	text.WriteString("languages:\n")
	for _, language := range overview.Languages {
		state := language.Version
		if language.Problem != "" {
			state = "unavailable: " + language.Problem
		}
		fmt.Fprintf(&text, "  %s: %s\n", strings.Join(append([]string{language.Name}, language.Aliases...), ", "), state)
	}
	limits := overview.Limits
	fmt.Fprintf(&text, "limits of a run: %g s (at most %g s with timeout), %s of memory, %s of disk, %d CPUs, %d processes, %s of each output stream\n",
		limits.TimeoutSeconds, limits.MaxTimeoutSeconds, limits.MemoryBytes, limits.DiskBytes, limits.CPUs, limits.Processes, limits.OutputBytes)
	fmt.Fprintf(&text, "limits of a request: %s of code, %s of stdin and files\n", limits.CodeBytes, limits.InputBytes)
	for _, environment := range overview.Environments {
		writeEnvironment(&text, environment)
	}
	writeEach(&text, "plugin problem", overview.PluginProblems)
	for _, share := range overview.Shares {
		writeShare(&text, share)
	}
	return reply{text: text.String(), data: overview}
}

func writeEnvironment(text *strings.Builder, environment core.EnvironmentStatus) {
	name := environment.Name
	if environment.Default {
		name += " (the default)"
	}
	fmt.Fprintf(text, "environment %s: %s\n", name, environment.Description)
	for _, language := range slices.Sorted(maps.Keys(environment.Packages)) {
		fmt.Fprintf(text, "  %s packages: %s\n", language, strings.Join(environment.Packages[language], ", "))
	}
	writeEach(text, "  module", environment.Modules)
	writeEach(text, "  reaches", environment.Reaches)
}

func writeShare(text *strings.Builder, share core.Share) {
	fmt.Fprintf(text, "shared folder %q, whose files \"from\" can name: %s\n", share.Folder, share.Problem)
	for _, file := range share.Files {
		fmt.Fprintf(text, "  %q (%s)\n", file.Path, file.Bytes)
	}
	if share.More {
		text.WriteString("  and more\n")
	}
}

func writeSection(text *strings.Builder, title, body string) {
	fmt.Fprintf(text, "--- %s ---\n%s\n", title, strings.TrimSuffix(body, "\n"))
}

func writeEach[T any](text *strings.Builder, label string, items []T) {
	for _, item := range items {
		fmt.Fprintf(text, "%s: %v\n", label, item)
	}
}

func writeFindings(text *strings.Builder, findings []core.Finding) {
	for _, finding := range findings {
		fmt.Fprintf(text, "finding: %q (%s), line %d", finding.Symbol, finding.Capability, finding.Line)
		if finding.File != "" {
			fmt.Fprintf(text, " of %q", finding.File)
		}
		text.WriteByte('\n')
	}
}
