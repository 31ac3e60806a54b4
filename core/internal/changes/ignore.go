package changes

import (
	"context"
	"io"
	"strings"

	"sandbox/core"
	"sandbox/core/internal/gitignore"
)

// maxRulesSize bounds all the .gitignore files that are read from one view.
const maxRulesSize = 256 << 10

// ignoreRules judges a deletion by the host's .gitignore files, which the run may have deleted too, and any other edit by those
// that the run left.
type ignoreRules struct {
	host          *host
	before, after *gitignore.Matcher
	// err is the first failure to read from the view.
	err error
}

func newIgnoreRules(ctx context.Context, view core.View, edits editTree, h *host) *ignoreRules {
	r := &ignoreRules{host: h}
	room := int64(maxRulesSize)
	r.before = gitignore.New(h.path, r.fromHost)
	r.after = r.before.With(func(name string) string {
		ed, listed := edits.byPath[name]
		switch {
		case !listed && !edits.hidesHost(name):
			return r.fromHost(name)
		case !listed || ed.Deleted || !ed.Mode.IsRegular() || r.err != nil:
			return ""
		case int64(ed.Size) > room:
			r.err = core.Errorf(core.ErrBadRequest, "the run wrote more than %s of .gitignore files: write fewer, or set include_ignored", core.Size(maxRulesSize))
			return ""
		}
		room -= int64(ed.Size)
		var text []byte
		r.err = view.Read([]string{name})(ctx, func(file core.Entry, content io.Reader) (err error) {
			if file.Path == name && content != nil {
				text, err = io.ReadAll(io.LimitReader(content, int64(ed.Size)))
			}
			return err
		})
		return string(text)
	})
	return r
}

func (r *ignoreRules) fromHost(name string) string {
	var text strings.Builder
	if info, _ := r.host.lookup(name); info != nil && info.Size() <= gitignore.MaxFileSize {
		_, _ = r.host.state(name, &text) // As in git, a file that can't be read has no patterns.
	}
	return text.String()
}

func (r *ignoreRules) ignores(ed edit) bool {
	if !ed.Deleted {
		return r.after.Ignored(ed.Path, ed.isDir())
	}
	info, _ := r.host.lookup(ed.Path)
	return info != nil && r.before.Ignored(ed.Path, info.IsDir())
}
