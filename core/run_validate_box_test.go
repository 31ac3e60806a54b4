package core

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oneLanguage stands for an engine's settings, plugins and stored session.
type oneLanguage struct {
	Language
	Executor
	settings Settings
	session  SessionBox
}

func (o *oneLanguage) Settings() (Settings, error)                      { return o.settings, nil }
func (o *oneLanguage) Lookup(context.Context, string) (Language, error) { return o, nil }
func (o *oneLanguage) List(context.Context) ([]Language, []error)       { return []Language{o}, nil }
func (o *oneLanguage) Describe() *Description {
	return &Description{Name: "python", Extensions: []string{".py"}}
}

func (o *oneLanguage) FindSession(context.Context, SessionID) (SessionInfo, error) {
	return SessionInfo{Box: o.session}, nil
}

func sharing(shares ...string) *oneLanguage {
	return &oneLanguage{settings: Settings{Limits: DefaultLimits(), MaxTimeout: time.Minute, MaxMemory: 4 * GiB, MaxDisk: GiB, Shares: shares}}
}

func (o *oneLanguage) validate(t *testing.T, call Call) (*task, error) {
	call.Code = "1"
	return (&Engine{Settings: o, Languages: o, Executor: o}).validate(t.Context(), call)
}

func resolved(t *testing.T, request Request, shares ...string) (*task, error) {
	return sharing(shares...).validate(t, Call{Request: request})
}

func copying(from string) Request { return Request{Files: []File{{Path: "in", From: from}}} }

// folderWith makes a folder whose files have their own names as content.
func folderWith(t *testing.T, names ...string) string {
	top, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(top, name), []byte(name), 0o644))
	}
	return top
}

func TestBadBoxesAreRefused(t *testing.T) {
	top := folderWith(t, "share/sub/f", "share/.SSH/key", "share/state/db", "other/f")
	share := top + "/share"
	require.NoError(t, os.Symlink("../other", share+"/out"))
	require.NoError(t, os.Symlink(".SSH", share+"/keys"))
	engine := sharing(share)
	engine.settings.Hidden.Paths = []string{share + "/state"}
	for text, want := range map[string]string{
		`{"mounts":[{"from":"../other"}]}`:                                     "not a readable file or folder in a shared folder",
		`{"mounts":[{"from":"out"}]}`:                                          "not a readable file or folder in a shared folder",
		`{"mounts":[{"from":"sub/f"}]}`:                                        "is not a folder",
		`{"mounts":[{"from":"keys"}]}`:                                         "is hidden",
		`{"mounts":[{"from":"state"}]}`:                                        "is hidden",
		`{"files":[{"path":"k","from":"keys"}]}`:                               "is hidden",
		`{"mounts":[{}]}`:                                                      "has no from",
		`{"mounts":[{"from":"sub","mode":"write"}]}`:                           "use read or edit",
		`{"mounts":[{"from":"sub","path":"data"}]}`:                            "not an absolute path",
		`{"mounts":[{"from":"sub","path":"/"}]}`:                               "would cover",
		`{"mounts":[{"from":"sub","path":"/var"}]}`:                            "overlaps the box's own",
		`{"mounts":[{"from":"sub","path":"/x/../sandbox/work"}]}`:              "overlaps the box's own",
		`{"mounts":[{"from":"sub","path":"/a/b"},{"from":"sub","path":"/a"}]}`: "overlaps the mount",
		`{"workdir":"../../etc"}`:                                              "not in the working folder",
		`{"memory":"5GiB"}`:                                                    "raise limits.max_memory",
		`{"memory":512}`:                                                       "too small",
		`{"memory":"lots"}`:                                                    "is not a size",
		`{"disk":-1}`:                                                          "is not a size",
		`{"disk":2147483648}`:                                                  "raise limits.max_disk",
		`{"env":{"A=secret":"1"}}`:                                             `"A" can't name a variable`,
		`{"env":{"SANDBOX_PRELOAD":"os"}}`:                                     "for itself",
		`{"env":{"A":"\u0000"}}`:                                               "is not text",
		`{"filename":"a/b.py"}`:                                                "can't be the filename",
		`{"filename":"b.txt"}`:                                                 "ends in .py",
		`{"filename":"b.py","files":[{"path":"b.py"}]}`:                        "also the name of a file",
	} {
		var call Call
		err := json.Unmarshal([]byte(text), &call.Request)
		if err == nil {
			_, err = engine.validate(t, call)
		}
		assert.ErrorIs(t, err, ErrBadRequest, text)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestASessionsBoxIsValidatedOnEveryCall(t *testing.T) {
	share := folderWith(t, "f")
	engine, call := sharing(share), Call{Request: Request{Session: "s"}}
	engine.session = SessionBox{Memory: GiB, Mounts: []Mount{{From: share, Path: "/data"}}}
	task, err := engine.validate(t, call)
	require.NoError(t, err)
	assert.Equal(t, []HostMount{{Root: share, Source: share, Path: "/data"}}, task.shape().Mounts)
	assert.Equal(t, GiB, task.shape().Resources.Memory)

	_, err = engine.validate(t, Call{Request: call.Request, NoShares: true})
	assert.ErrorIs(t, err, ErrForbidden)
	engine.settings.Shares = nil
	_, err = engine.validate(t, call)
	assert.ErrorContains(t, err, "no folder is shared")
	call.Mounts = []Mount{}
	task, err = engine.validate(t, call)
	require.NoError(t, err)
	assert.Equal(t, SessionBox{Memory: GiB}, task.box)
	engine.settings.MaxMemory = 0
	_, err = engine.validate(t, call)
	assert.ErrorContains(t, err, "limits.max_memory")
}

func TestOnlyAWrittenCeilingBoundsTheMemoryFlag(t *testing.T) {
	engine := sharing()
	_, err := engine.validate(t, Call{Memory: 8 * GiB})
	assert.NoError(t, err)
	engine.settings.MaxMemoryIsSet = true
	_, err = engine.validate(t, Call{Memory: 8 * GiB})
	assert.ErrorContains(t, err, "limits.max_memory")
}

func streamOf(t *testing.T, task *task) (seen []string, err error) {
	err = task.inputs.tree()(t.Context(), func(entry Entry, content io.Reader) (err error) {
		var n int64
		if content != nil {
			n, err = io.Copy(io.Discard, content)
		}
		seen = append(seen, fmt.Sprint(entry.Path, " ", n, entry.Target))
		return err
	})
	return seen, err
}

func TestCopyingAFolder(t *testing.T) {
	share := folderWith(t, ".env", "lib/a.py", "big")
	task, err := resolved(t, copying("."), share)
	require.NoError(t, err)
	assert.Equal(t, []Blob{{"in/big", []byte("big")}, {"in/lib/a.py", []byte("lib/a.py")}}, task.files)
	assert.Nil(t, task.inputs.tree(), "what is small and plain can go to a worker")
	assert.Contains(t, task.inputs.note(), `"in/.env" (it is hidden`)

	require.NoError(t, os.Truncate(share+"/big", int64(MaxInputSize)+1))
	require.NoError(t, os.Symlink("big", share+"/link.py"))
	task, err = resolved(t, copying("."), share)
	require.NoError(t, err)
	assert.Equal(t, []Blob{{"in/lib/a.py", []byte("lib/a.py")}}, task.files, "sources are still inspected")
	assert.Equal(t, []Uninspected{{File: "in/link.py", Reason: "it is a link"}}, task.inputs.uninspected)
	require.NoError(t, os.WriteFile(share+"/late.py", nil, 0o644))
	seen, err := streamOf(t, task)
	require.NoError(t, err)
	assert.Equal(t, []string{"in 0", "in/big 33554433", "in/lib 0", "in/link.py 0big"}, seen)

	require.NoError(t, os.Truncate(share+"/big", int64(300*MiB)))
	_, err = streamOf(t, task)
	assert.ErrorContains(t, err, "changed while it was being copied")
	_, err = resolved(t, copying("big"), share)
	assert.ErrorContains(t, err, `read it in place with "mounts", or send it again with "disk": "1GiB"`)
}

func TestEveryNewFieldChangesTheBinding(t *testing.T) {
	share := folderWith(t, "a/f", "b/f", "big")
	bindings := map[string]bool{}
	for i, request := range []Request{
		{}, {MemoryLimit: 1 << 30}, {DiskLimit: 1 << 30}, {Filename: "x.py"}, {Workdir: "x"},
		{Env: map[string]string{"A": "1"}}, {Env: map[string]string{"A": "2"}},
		{Mounts: []Mount{{From: "a", Path: "/a"}}}, {Mounts: []Mount{{From: "b", Path: "/a"}}}, {Mounts: []Mount{{From: "b", Path: "/b"}}},
		copying("big"), copying("big"),
	} {
		require.NoError(t, os.Truncate(share+"/big", int64(MaxInputSize)+int64(i)))
		task, err := resolved(t, request, share)
		require.NoError(t, err)
		bindings[task.binding()] = true
		require.Len(t, bindings, i+1)
	}
}

func TestPathsInMounts(t *testing.T) {
	share := folderWith(t, "a/f")
	task, err := resolved(t, Request{Mounts: []Mount{{From: "a", Path: "/my data"}}, Workdir: "/my data/sub"}, share)
	require.NoError(t, err)
	for name, want := range map[string]bool{"/my data/f": true, "../f": true, "../../etc": false, "/my data/../etc": false, "/my data2": false, "~/f": false} {
		assert.Equal(t, want, task.namesMountedPath(Finding{Capability: "filesystem", Symbol: name}), name)
	}
	task.job.Shape = task.shape()
	for stderr, want := range map[string]string{
		"FileNotFoundError: [Errno 2] No such file or directory: '/my data/.env'": `"/my data/.env" is hidden`,
		"cat: .ssh/key: Permission denied":                                        `"/my data/sub/.ssh/key" is hidden`,
		"open " + share + "/x.csv: no such file or directory":                     `"mounts": [{"from": "` + share,
	} {
		assert.Contains(t, task.explainFailedRead(stderr), want)
	}
	assert.Empty(t, task.explainFailedRead("cat: /my data/missing: No such file or directory\nloaded .env"))
}
