package runner

import (
	"context"
	"io"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func listSession(t *testing.T, tree core.Tree) (lines []string) {
	t.Helper()
	require.NoError(t, tree(t.Context(), func(entry core.Entry, content io.Reader) (err error) {
		data := []byte(entry.Target)
		if content != nil {
			data, err = io.ReadAll(content)
		}
		lines = append(lines, strings.TrimSpace(entry.Path+" "+entry.Mode.String()+" "+string(data)))
		return err
	}))
	return lines
}

func TestASessionsFilesAreUsedWithoutARun(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		id := core.SessionID{Owner: ann, Name: "s"}
		write := func(entry core.Entry, content string) error {
			return f.WriteSessionFile(t.Context(), id, entry, strings.NewReader(content), 64*core.KiB)
		}
		require.ErrorIs(t, f.RemoveSessionFile(t.Context(), id, "d"), core.ErrNotFound)
		require.NoError(t, write(core.Entry{Path: "d/f", Mode: 0o640, Size: -1}, "one"))

		job := newJob("s", "count")
		job.Environment.Name, job.SessionBox = "chosen later", core.SessionBox{Disk: core.GiB}
		assert.Equal(t, "1", f.run(job).stdout)
		info, err := f.FindSession(t.Context(), id)
		require.NoError(t, err)
		assert.Equal(t, job.SessionBox, info.Box)

		require.NoError(t, write(core.Entry{Path: "d.l", Mode: fs.ModeSymlink | 0o777, Target: "d"}, ""))
		assert.ErrorContains(t, write(core.Entry{Path: "d.l/f", Size: 1}, "x"), "both a file and a folder")
		assert.ErrorContains(t, write(core.Entry{Path: "d", Size: 1}, "x"), "both a file and a folder")
		assert.ErrorIs(t, write(core.Entry{Path: "../f", Size: 1}, "x"), core.ErrBadRequest)
		assert.ErrorIs(t, write(core.Entry{Path: "d/f", Size: 9}, "short"), io.ErrUnexpectedEOF)
		assert.ErrorContains(t, write(core.Entry{Path: "d/f", Size: -1}, strings.Repeat("x", 1<<20)), "don't fit")
		assert.Equal(t, []string{"d drwxr-xr-x", "d/f -rw-r----- one", "d.l Lrwxrwxrwx d"}, listSession(t, f.ReadSessionFiles(id, "")))

		require.NoError(t, f.RemoveSessionFile(t.Context(), id, "d"))
		assert.Equal(t, []string{"d.l Lrwxrwxrwx d"}, listSession(t, f.ReadSessionFiles(id, "")))
		assert.Equal(t, "2", f.run(job).stdout, "the interpreter is the same")
	})
}

func TestInputsThatDoNotFitSayWhichDiskToSend(t *testing.T) {
	withRunner(t, func(t *testing.T, f *fixture) {
		for _, session := range []string{"", "s"} {
			job := newJob(session, "count")
			job.Resources.Disk = core.MiB
			job.Inputs = func(_ context.Context, visit func(core.Entry, io.Reader) error) error {
				for _, name := range []string{"a", "b", "c"} {
					if err := visit(core.Entry{Path: name, Size: 100 * core.MiB}, strings.NewReader("")); err != nil {
						return err
					}
				}
				return nil
			}
			_, err := f.Execute(t.Context(), job)
			assert.ErrorIs(t, err, core.ErrNotStarted)
			assert.ErrorContains(t, err, `take 300 MiB and don't fit on the box's disk of 1 MiB`)
		}
	})
}
