package changes

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

const (
	namesInNote = 3
	howToKeep   = "Set include_ignored (--include-ignored) to keep them."
)

// leftOut gathers what a collection did not keep.
type leftOut struct {
	ignored  []string
	byReason map[string][]string
	// gitRefs says that the run made commits or moved refs, and gitOther that it changed more of .git than the index.
	gitRefs, gitOther bool
	evicted           []string
}

func (l *leftOut) clone() leftOut {
	clone := *l
	clone.byReason = maps.Clone(l.byReason)
	return clone
}

func (l *leftOut) add(reason, name string) {
	if l.byReason == nil {
		l.byReason = map[string][]string{}
	}
	l.byReason[reason] = append(l.byReason[reason], name)
}

// addGit takes an edit in .git, with all beneath it.
func (l *leftOut) addGit(edits editTree, ed edit) {
	_, inside, _ := strings.Cut("/"+ed.Path, "/.git/")
	switch base := path.Base(ed.Path); {
	case ed.isDir():
		for _, child := range edits.children[ed.Path] {
			l.addGit(edits, edits.byPath[child])
		}
	case ed.Unchanged, base == "index", strings.HasPrefix(base, "sharedindex."), strings.HasSuffix(base, ".lock"):
	case base == "HEAD", base == "packed-refs", strings.Contains("/"+inside, "/refs/"), strings.Contains("/"+inside, "/reftable/"):
		l.gitRefs = true
	default:
		l.gitOther = true
	}
}

func (l *leftOut) notes() (notes []string) {
	if len(l.ignored) > 0 {
		notes = append(notes, fmt.Sprintf("Changes to ignored paths were left out: %s. %s", someOf(l.ignored, namesInNote), howToKeep))
	}
	if l.gitRefs {
		notes = append(notes, "The run made commits or moved refs, which were not kept, because .git is left out. "+howToKeep)
	} else if l.gitOther {
		notes = append(notes, "Changes to .git were left out. "+howToKeep)
	}
	for _, reason := range slices.Sorted(maps.Keys(l.byReason)) {
		notes = append(notes, fmt.Sprintf("Left out of the changes (%s): %s.", reason, someOf(l.byReason[reason], namesInNote)))
	}
	if len(l.evicted) > 0 {
		notes = append(notes, fmt.Sprintf("Your oldest change sets were discarded to make room: %s.", someOf(l.evicted, namesInNote)))
	}
	return notes
}
