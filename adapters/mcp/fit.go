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
func (r reply) size() int { return max(len(r.text), len(r.data)) }

func encode(value any) json.RawMessage {
	data, _ := json.Marshal(value) // core's types always encode
	return data
}

func jsonSize(value any) int { return len(encode(value)) }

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

// fitResult cuts a result to what clients take, and says in its message what is missing. The message, the findings,
// the list of outputs and the names of absent files each get a small part. Files may fill the rest up to half, and
// beyond that where the output leaves room.
func fitResult(d delivery) reply {
	limit := d.limit()
	if whole, fits := d.replyIfFits(); fits {
		return whole
	}
	d.Outputs = slices.DeleteFunc(slices.Clone(d.Outputs), func(o deliveredOutput) bool { return o.isAlternative })
	if whole, fits := d.replyIfFits(); fits {
		return whole
	}
	findings := clipFindings(d.Findings)
	d.Findings = findings[:largest(len(findings), func(n int) bool { return jsonSize(findings[:n]) <= limit/8 })]
	if len(d.Findings) < len(findings) {
		d.addNote(fmt.Sprintf("Only the first %d of %d findings are listed.", len(d.Findings), len(findings)))
	}
	// A cell's value comes last.
	outputs := d.withTextsCut(0).Outputs
	if n := largest(len(outputs), func(n int) bool { return jsonSize(outputs[len(outputs)-n:]) <= limit/6 }); n < len(outputs) {
		d.Outputs = d.Outputs[len(outputs)-n:]
		d.addNote(fmt.Sprintf("Only the last %d of %d outputs are listed.", n, len(outputs)))
	}
	return fitTexts(fitFiles(d))
}

// replyIfFits avoids encoding a reply that is clearly too large.
func (d *delivery) replyIfFits() (_ reply, fits bool) {
	size := len(d.Stdout) + len(d.Stderr)
	for _, file := range d.Files {
		if file.Content != nil {
			size += len(*file.Content)
		}
	}
	for _, output := range d.Outputs {
		size += len(output.Data)
	}
	if size > d.limit() {
		return reply{}, false
	}
	whole := resultReply(*d)
	return whole, whole.size() <= d.limit()
}

// withTextsCut puts one cap on the streams and the outputs, so that a short one stays whole beside a long one.
func (d *delivery) withTextsCut(n int) delivery {
	cut := *d
	cut.Stdout, cut.Stderr = shorten(d.Stdout, n), shorten(d.Stderr, n)
	cut.Outputs = edited(d.Outputs, func(o *deliveredOutput) { o.Data = shorten(o.Data, n) })
	return cut
}

// fitFiles keeps as many whole files as it can, smallest first, and names the others.
func fitFiles(d delivery) delivery {
	limit := d.limit()
	var files, named []deliveredFile
	for _, file := range d.Files {
		if file.Content == nil {
			named = append(named, file)
		} else {
			files = append(files, file)
		}
	}
	slices.SortStableFunc(files, func(a, b deliveredFile) int {
		return cmp.Compare(len(a.Path)+len(*a.Content), len(b.Path)+len(*b.Content))
	})
	keeping := func(n int) delivery {
		kept, listed := d, named
		if d.folder != "" {
			listed = slices.Concat(named, edited(files[n:], func(f *deliveredFile) { *f = f.withoutContent() }))
		}
		listed = listed[:largest(len(listed), func(n int) bool { return jsonSize(listed[:n]) <= limit/8 })]
		kept.Files = append(append([]deliveredFile{}, files[:n]...), listed...)
		slices.SortFunc(kept.Files, func(a, b deliveredFile) int { return cmp.Compare(a.Path, b.Path) })
		if absent := slices.Concat(named[min(len(listed), len(named)):], files[n:]); len(absent) > 0 {
			kept.addNote(d.absentFilesNote(absent))
		}
		return kept
	}
	least, most := d.withTextsCut(0), d.withTextsCut(limit)
	textSize := func(d delivery) int { return jsonSize(d.Stdout) + jsonSize(d.Stderr) + jsonSize(d.Outputs) }
	forTexts := min(textSize(most)-textSize(least), limit/2)
	return keeping(largest(len(files), func(n int) bool {
		kept := keeping(n)
		kept.Stdout, kept.Stderr, kept.Outputs = least.Stdout, least.Stderr, least.Outputs
		rest, fits := kept.replyIfFits()
		return fits && rest.size() <= limit-max(forTexts, 0)-len(cutNote)-len(`,"message":"\n"`)
	}))
}

func (d *delivery) absentFilesNote(files []deliveredFile) string {
	room := d.limit() / 12
	var names []string
	for _, file := range files {
		name := fmt.Sprintf("%q (%s)", clip(file.Path, maxNameSize), fileSize(file.File))
		if room -= jsonSize(name); room < 0 {
			names = append(names, fmt.Sprintf("and %d more", len(files)-len(names)))
			break
		}
		names = append(names, name)
	}
	note := "Files made but too big for this result: " + strings.Join(names, ", ") + "."
	if d.folder != "" {
		note += " They are saved on the user's machine, in " + clip(d.folder, maxNameSize) + "."
	}
	return note + " To read one, print the part that you need; a session keeps its files between calls."
}

const cutNote = "The middle of the output is left out to fit this result: print less to see all of it."

func fitTexts(d delivery) reply {
	if whole, fits := d.replyIfFits(); fits {
		return whole
	}
	d.addNote(cutNote)
	capped := func(n int) reply {
		cut := d.withTextsCut(n)
		cut.Truncated = d.Truncated || cut.Stdout != d.Stdout || cut.Stderr != d.Stderr
		return resultReply(cut)
	}
	return capped(largest(d.limit(), func(n int) bool { return capped(n).size() <= d.limit() }))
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

// status is the answer of sandbox_status.
type status struct {
	core.Overview
	Sessions []core.SessionInfo `json:"sessions"`
	// MoreSessions counts those that did not fit.
	MoreSessions int `json:"more_sessions,omitempty"`
}

// fitStatus puts one cap on the list of sessions and on the listing of each shared folder.
func fitStatus(overview core.Overview, sessions []core.SessionInfo) reply {
	capped := func(n int) reply {
		cut := status{Overview: overview, Sessions: first(sessions, n), MoreSessions: max(0, len(sessions)-n)}
		cut.Shares = edited(overview.Shares, func(share *core.Share) {
			share.Files, share.More = first(share.Files, n), share.More || n < len(share.Files)
		})
		return statusReply(cut)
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
