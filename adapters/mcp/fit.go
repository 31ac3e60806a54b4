package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"sandbox/core"
)

// Clients move a longer result to a file that the model may have no way to read, and cut a longer error. Sizes are
// taken in bytes, which no way of counting characters exceeds.
const (
	maxResultSize = 40_000
	maxErrorSize  = 9_000
	// maxNameSize bounds a symbol, a path or a client's name.
	maxNameSize = 200
	// maxSentenceSize bounds one entry in a list of reasons or errors.
	maxSentenceSize = 1_000
)

// size is that of the longer form.
func (r reply) size() int { return max(len(r.text), jsonSize(r.data)) }

func jsonSize(value any) int {
	data, _ := json.Marshal(value) // core's types always encode
	return len(data)
}

// largest searches 0 to most for a large n that fits. It gives 0 if none does, and otherwise only an n that it tried.
func largest(most int, fits func(n int) bool) int {
	if fits(most) {
		return most
	}
	low, high := 0, most
	for high-low > 1 {
		if middle := (low + high) / 2; fits(middle) {
			low = middle
		} else {
			high = middle
		}
	}
	return low
}

// fitResult cuts a result to what clients take, and says in its message what is missing. The message, the findings
// and the names of absent files each get a small share. Files may fill the rest up to half, and beyond that where
// the output leaves room.
func fitResult(result core.Result) reply {
	limit := maxResultSize
	if result.Status != core.StatusOK {
		limit = maxErrorSize
	}
	result.Message = clip(result.Message, limit/4)
	findings := clipFindings(result.Findings)
	if whole := resultReply(result); whole.size() <= limit {
		return whole
	}
	result.Findings = findings[:largest(len(findings), func(n int) bool { return jsonSize(findings[:n]) <= limit/8 })]
	if len(result.Findings) < len(findings) {
		addNote(&result, fmt.Sprintf("Only the first %d of %d findings are listed.", len(result.Findings), len(findings)))
	}
	fitAttachments(&result, limit)
	return fitStreams(result, limit)
}

func addNote(result *core.Result, note string) {
	result.Message = strings.TrimPrefix(result.Message+"\n"+note, "\n")
}

// fitAttachments keeps as many whole files as it can, smallest first, and names the others.
func fitAttachments(result *core.Result, limit int) {
	files := slices.SortedStableFunc(slices.Values(result.Files), func(a, b core.File) int {
		return cmp.Compare(len(a.Path)+len(a.Content), len(b.Path)+len(b.Content))
	})
	outputs := result.Outputs
	// keeping counts the outputs first, then the files.
	keeping := func(n int) core.Result {
		kept, keptOutputs := *result, min(n, len(outputs))
		kept.Outputs, kept.Files = outputs[:keptOutputs], append([]core.File{}, files[:n-keptOutputs]...)
		slices.SortFunc(kept.Files, func(a, b core.File) int { return cmp.Compare(a.Path, b.Path) })
		if keptOutputs < len(outputs) {
			addNote(&kept, fmt.Sprintf("Only the first %d of %d outputs fit in this result.", keptOutputs, len(outputs)))
		}
		if absent := files[n-keptOutputs:]; len(absent) > 0 {
			addNote(&kept, absentFilesNote(absent, limit/8))
		}
		return kept
	}
	streams := min(jsonSize(result.Stdout)+jsonSize(result.Stderr), limit/2)
	*result = keeping(largest(len(outputs)+len(files), func(n int) bool {
		rest := keeping(n)
		rest.Stdout, rest.Stderr = "", ""
		return resultReply(rest).size() <= limit-streams
	}))
}

func absentFilesNote(files []core.File, room int) string {
	var names []string
	for _, file := range files {
		name := fmt.Sprintf("%q (%s)", clip(file.Path, maxNameSize), fileSize(file))
		if room -= jsonSize(name); room < 0 {
			names = append(names, fmt.Sprintf("and %d more", len(files)-len(names)))
			break
		}
		names = append(names, name)
	}
	return "Files made but too big for this result, and not kept: " + strings.Join(names, ", ") +
		". Print the part that you need, or write less."
}

func fileSize(file core.File) core.Size {
	if file.Encoding == core.EncodingBase64 {
		return core.Size(len(strings.TrimRight(file.Content, "=")) * 3 / 4)
	}
	return core.Size(len(file.Content))
}

// fitStreams puts one cap on both streams, so that a short one stays whole beside a long one.
func fitStreams(result core.Result, limit int) reply {
	if whole := resultReply(result); whole.size() <= limit {
		return whole
	}
	addNote(&result, "The middle of the output is left out to fit this result: print less to see all of it.")
	capped := func(n int) reply {
		cut := result
		cut.Stdout, cut.Stderr, cut.Truncated = shorten(result.Stdout, n), shorten(result.Stderr, n), true
		return resultReply(cut)
	}
	return capped(largest(limit, func(n int) bool { return capped(n).size() <= limit }))
}

// fitAssessment puts one cap on the length of all its lists.
func fitAssessment(assessment core.Assessment) reply {
	clipSentence := func(sentence *string) { *sentence = clip(*sentence, maxSentenceSize) }
	reasons, warnings := edited(assessment.Reasons, clipSentence), edited(assessment.Warnings, clipSentence)
	findings := clipFindings(assessment.Findings)
	syntaxErrors := edited(assessment.SyntaxErrors, func(e *core.SyntaxError) { clipSentence(&e.Message) })
	longest := max(len(reasons), len(warnings), len(findings), len(syntaxErrors))
	capped := func(n int) reply {
		cut := assessment
		cut.Reasons, cut.Warnings = first(reasons, n), first(warnings, n)
		cut.Findings, cut.SyntaxErrors = first(findings, n), first(syntaxErrors, n)
		if n < longest {
			cut.Warnings = append(cut.Warnings, fmt.Sprintf("Each list is cut to its first %d entries, to fit this result.", n))
		}
		return assessmentReply(cut)
	}
	return capped(largest(longest, func(n int) bool { return capped(n).size() <= maxResultSize }))
}

// fitOverview puts one cap on the listing of each shared folder.
func fitOverview(overview core.Overview) reply {
	capped := func(n int) reply {
		cut := overview
		cut.Shares = edited(overview.Shares, func(share *core.Share) {
			share.Files, share.More = first(share.Files, n), share.More || n < len(share.Files)
		})
		return overviewReply(cut)
	}
	return capped(largest(core.MaxFiles, func(n int) bool { return capped(n).size() <= maxResultSize }))
}

func clipFindings(findings []core.Finding) []core.Finding {
	return edited(findings, func(f *core.Finding) { f.Symbol = clip(f.Symbol, maxNameSize) })
}

// edited gives a copy of a list with each item edited.
func edited[T any](list []T, edit func(*T)) []T {
	list = slices.Clone(list)
	for i := range list {
		edit(&list[i])
	}
	return list
}

func first[T any](list []T, n int) []T { return slices.Clip(list[:min(n, len(list))]) }
