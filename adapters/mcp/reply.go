package mcp

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

// reply is a tool's answer in two forms. Some clients show a model only the text and others only the data, so each
// says all that the model needs.
type reply struct {
	text    string
	data    json.RawMessage
	images  []*sdk.ImageContent
	isError bool
	// question, if set, is sent in place of an answer.
	question *sdk.CallToolResult
}

func (r reply) toolResult() *sdk.CallToolResult {
	if r.question != nil {
		return r.question
	}
	result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: r.text}}, IsError: r.isError}
	if r.data != nil {
		result.StructuredContent = r.data
	}
	for _, image := range r.images {
		result.Content = append(result.Content, image)
	}
	return result
}

func resultReply(result delivery) reply {
	var text strings.Builder
	fmt.Fprintf(&text, "status: %s (exit code %d, %d ms)\n", result.Status, result.ExitCode, result.DurationMS)
	if result.Message != "" {
		fmt.Fprintln(&text, result.Message)
	}
	// Beside a denial that gives its own lines, those of allowed findings would be taken for the cause.
	if result.Status != core.StatusDenied || !strings.HasPrefix(result.Message, "Line ") {
		writeFindings(&text, result.Findings)
	}
	if result.Stdout != "" {
		writeSection(&text, "stdout", result.Stdout)
	}
	if result.Stderr != "" {
		writeSection(&text, "stderr", result.Stderr)
	}
	if result.Note != "" {
		fmt.Fprintln(&text, result.Note)
	}
	for _, output := range result.Outputs {
		if !output.isAlternative {
			writeSection(&text, fmt.Sprintf("output %q%s", output.MIMEType, whereSaved(output.SavedAt)), output.Data+output.Note)
		}
	}
	for _, file := range result.Files {
		if file.Content == nil {
			fmt.Fprintf(&text, "--- file %q (%s)%s ---\n", file.Path, file.Size, whereSaved(file.SavedAt))
		} else {
			writeSection(&text, fmt.Sprintf("file %q (%s)%s", file.Path, file.Encoding, whereSaved(file.SavedAt)), *file.Content)
		}
	}
	writeChanges(&text, result.Changes, result.MoreChanges)
	if result.ChangesID != "" {
		writeSection(&text, "diff of changes_id "+result.ChangesID, result.Diff)
	}
	return reply{text: text.String(), data: encode(result), images: result.images, isError: result.Status != core.StatusOK}
}

func whereSaved(path string) string {
	if path == "" {
		return ""
	}
	return ", saved at " + path
}

// assessmentReply is no error even for a denial: the question was answered.
func assessmentReply(assessment core.Assessment) reply {
	var text strings.Builder
	fmt.Fprintf(&text, "verdict: %s (%s, %s mode)\n", assessment.Verdict, assessment.Language, assessment.Mode)
	writeEach(&text, "reason", assessment.Reasons)
	writeEach(&text, "warning", assessment.Warnings)
	writeEach(&text, "syntax error", assessment.SyntaxErrors)
	writeFindings(&text, assessment.Findings)
	return reply{text: text.String(), data: encode(assessment)}
}

func statusReply(overview status) reply {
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
	fmt.Fprintf(&text, "limits of a run: %g s (at most %g s with timeout), %s of memory (at most %s with memory), %s of disk (at most %s with disk), %d CPUs, %d processes, %s of each output stream\n",
		limits.TimeoutSeconds, limits.MaxTimeoutSeconds, limits.MemoryBytes, limits.MaxMemoryBytes, limits.DiskBytes, limits.MaxDiskBytes,
		limits.CPUs, limits.Processes, limits.OutputBytes)
	fmt.Fprintf(&text, "limits of a request: %s of code, %s of stdin and files\n", limits.CodeBytes, limits.InputBytes)
	for _, environment := range overview.Environments {
		writeEnvironment(&text, environment)
	}
	writeEach(&text, "plugin problem", overview.PluginProblems)
	for _, share := range overview.Shares {
		writeShare(&text, share)
	}
	for _, session := range overview.Sessions {
		fmt.Fprintf(&text, "session %s: %d files (%s), last used %s, expires %s", session.Name, session.Files, session.Bytes,
			session.LastUsed.Format(time.RFC3339), session.Expires.Format(time.RFC3339))
		if session.Environment != "" {
			fmt.Fprintf(&text, ", environment %s", session.Environment)
		}
		text.WriteByte('\n')
	}
	if overview.MoreSessions > 0 {
		fmt.Fprintf(&text, "and %d more sessions\n", overview.MoreSessions)
	}
	return reply{text: text.String(), data: encode(overview)}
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
	fmt.Fprintf(text, "shared folder %q, which \"mounts\" and \"from\" can name", share.Folder)
	if share.Writable {
		text.WriteString(", and to which changes can be applied")
	}
	fmt.Fprintf(text, ": %s\n", share.Problem)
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
