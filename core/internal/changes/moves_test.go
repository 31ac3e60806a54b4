//go:build unix

package changes

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestNoMoveLosesAFile(t *testing.T) {
	a, b, old := file("first"), file("second"), file("an old log")
	ignore := tree{".gitignore": file("*.log\n*.gz\ndist/\n")}
	for name, c := range map[string]struct {
		before, after tree
		// want is after, unless it is given.
		want tree
		note string
	}{
		"to an ignored name":  {before: tree{"a": a, "l": link("x")}, after: tree{"z.log": a, "y.log": link("x")}},
		"among build output":  {before: tree{"a": a}, after: tree{"dist/x/z": a, "dist/out": file("other")}, want: tree{"dist/x/z": a}, note: `"dist/out"`},
		"equal files":         {before: tree{"s/a": a, "s/b": a, "s/e": file("")}, after: tree{"dist/x": a, "dist/y": a, "dist/z": file("")}},
		"edited too":          {before: tree{"a.txt": a, "b.txt": b, "s/c": old}, after: tree{"a.log": file("1"), "b.txt.gz": file("2"), "dist/c": file("3")}},
		"a rotation":          {before: tree{"a": a, "1.log": old}, after: tree{"a": file(""), "1.log": a, "2.log": old}},
		"a copy of a move":    {before: tree{"a": a}, after: tree{"b": a, "dist/b": a}, want: tree{"b": a}, note: "ignored"},
		"a namesake":          {before: tree{"a": a}, after: tree{"dist/package/a": b}, want: tree{}, note: "ignored"},
		"to a hidden name":    {before: tree{"a": a, "b": b}, after: tree{".env": a}, want: tree{"a": a}, note: `stays where it is): "a"`},
		"hidden and ignored":  {before: tree{"s/a": a}, after: tree{"dist/.ssh/a": a}, want: tree{"s/a": a}, note: "stays"},
		"into .git":           {before: tree{"a": a}, after: tree{".git/a": a}, want: tree{"a": a}, note: "stays"},
		"onto one that stays": {before: tree{"a": a, "b": b}, after: tree{".env": a, "a": b}, want: tree{"a": a, "b": b}, note: "stays"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, c.before.with(ignore))
			view := viewBetween(p.folder, c.before, c.after)
			for from, content := range c.before {
				info, err := os.Lstat(p.at(from))
				require.NoError(t, err)
				for to := range c.after {
					if c.after[to] == content {
						view.mark(func(e *core.Edit) { e.ModTime = info.ModTime() }, to)
					}
				}
			}
			if set := p.collect(view); set.ID != "" {
				p.mustApply(set.ID)
			}
			if c.want == nil {
				c.want = c.after
			}
			p.requireHolds(c.want.with(ignore))
			require.Equal(t, c.note == "", p.notes == "", p.notes)
			require.Contains(t, p.notes, c.note)
		})
	}
}
