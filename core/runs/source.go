package runs

import (
	"fmt"
	"strings"

	"sandbox/core"
)

// Bounds on what is kept of a request, which has not been validated yet.
const (
	maxKeptInput = 4 << 10
	maxExcerpt   = 80
)

// Source is what a run was given. Like [Info], it has none of the host's paths.
type Source struct {
	Code  string `json:"code"`
	Stdin string `json:"stdin,omitempty" doc:"Its first 4096 characters"`
	Args  string `json:"args,omitempty" doc:"Each in quotes, up to 4096 characters"`
	Files string `json:"files,omitempty" doc:"Their paths in the box, each in quotes, up to 4096 characters"`
	// Packages are known once the run has been admitted.
	Packages []string `json:"packages,omitempty"`
}

func (s Source) size() int { return len(s.Code) + len(s.Stdin) + len(s.Args) + len(s.Files) }

// Source returns what the run was given. It is empty for a local client's run.
func (r *Run) Source() Source {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.source
}

// describe keeps what a person needs to recognize the run. It is called before anyone else has the run.
func (r *Run) describe(request core.Request) {
	var paths []string
	for _, file := range request.Files {
		paths = append(paths, file.Path)
	}
	r.source = Source{Stdin: start(request.Stdin, maxKeptInput), Args: quoted(request.Args), Files: quoted(paths)}
	if core.Size(len(request.Code)) <= core.MaxCodeSize {
		r.source.Code = request.Code
	}
	var inputs []string
	for _, input := range [][2]string{{"stdin", r.source.Stdin}, {"arguments", r.source.Args}, {"files", r.source.Files}} {
		if input[1] != "" {
			inputs = append(inputs, input[0]+" "+strings.Join(strings.Fields(start(input[1], maxExcerpt)), " "))
		}
	}
	if len(request.Cases) > 0 {
		inputs = append(inputs, fmt.Sprintf("cases: %d", len(request.Cases)))
	}
	r.info.Session, r.info.Excerpt, r.info.Inputs = start(request.Session, maxExcerpt), core.Excerpt(r.source.Code), strings.Join(inputs, ", ")
}

// start copies the first characters of a text, so that the rest can be freed.
func start(text string, characters int) string { return fmt.Sprintf("%.*s", characters, text) }

func quoted(words []string) string {
	var list strings.Builder
	for _, word := range words {
		if list.Len() < maxKeptInput {
			fmt.Fprintf(&list, "%.*q ", maxKeptInput, word)
		}
	}
	return start(strings.TrimSpace(list.String()), maxKeptInput)
}
