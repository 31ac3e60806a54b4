//go:build unix

package auditlog

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func newLog(t testing.TB) *Log {
	return New(filepath.Join(t.TempDir(), "home", "audit.jsonl"), Options{})
}

// files lists the log's files, oldest first.
func files(t *testing.T, log *Log) []string {
	paths, err := filepath.Glob(filepath.Dir(log.path) + "/audit*.jsonl")
	require.NoError(t, err)
	return paths
}

func text(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func contents(t *testing.T, log *Log) (all string) {
	for _, path := range files(t, log) {
		all += text(t, path)
	}
	return all
}

func hashOf(line string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(line))) }

// chain parses whole lines, and checks that each names the one before.
func chain(t *testing.T, text string) (records []core.Record) {
	prev := ""
	for line := range strings.Lines(text) {
		var record core.Record
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		require.Equal(t, prev, record.Prev, "record %d", len(records))
		records, prev = append(records, record), hashOf(line[:len(line)-1])
	}
	return records
}

func TestFirstRecordMakesPrivateFiles(t *testing.T) {
	log := New(newLog(t).path, Options{Sync: true})
	require.NoDirExists(t, filepath.Dir(log.path))
	before := time.Now()
	require.NoError(t, log.Append(core.Record{Tool: "run_code", Prev: "forged"}))
	assert.WithinRange(t, chain(t, contents(t, log))[0].Timestamp, before, time.Now())
	for path, want := range map[string]os.FileMode{filepath.Dir(log.path): 0o700, log.path: 0o600, log.path + ".lock": 0o600} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode().Perm(), path)
	}
}

func TestLinesAroundBlockBoundaries(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lines")
	for _, length := range []int{1, 4094, 4095, 4096, 4097, 12287, 12288, 3 << 20} {
		long := strings.Repeat("x", length)
		for _, text := range []string{long, long + "\n", "a\n" + long, "\na\n\n" + long + "\n", long + "\n" + long + "\nb"} {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			file, err := openSegment(path, 1)
			require.NoError(t, err)
			var forward, backward []string
			require.NoError(t, segments{file}.forward(position{}, func(line []byte, _ Place) error {
				forward = append(forward, string(line))
				return nil
			}))
			require.NoError(t, segments{file}.backward(func(line []byte, at position) bool {
				assert.True(t, strings.HasPrefix(text[at.offset:], string(line)))
				backward = slices.Insert(backward, 0, string(line))
				return true
			}))
			segments{file}.close()
			want := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
			assert.True(t, slices.Equal(want, forward) && slices.Equal(want, backward), length)
		}
	}
}

func TestDeletedOrReplacedLogIsNoticed(t *testing.T) {
	log, other := newLog(t), newLog(t)
	require.NoError(t, log.Append(core.Record{}))
	require.NoError(t, os.RemoveAll(filepath.Dir(log.path)))
	require.NoError(t, log.Append(core.Record{}))
	assert.Len(t, chain(t, contents(t, log)), 1)

	require.NoError(t, other.Append(core.Record{Tool: "other"}))
	require.NoError(t, os.Rename(other.path, log.path))
	require.NoError(t, log.Append(core.Record{}))
	records := chain(t, contents(t, log))
	require.Len(t, records, 2)
	assert.Equal(t, "other", records[0].Tool)
}

func TestTextCannotDriveATerminal(t *testing.T) {
	log := newLog(t)
	const text = "a<b 語 \x1b[2J\r\n\x7f\u009b\u202e\u2066\u2028\U000e0041\\"
	require.NoError(t, log.Append(core.Record{Reason: text}))
	assert.Contains(t, contents(t, log), `"a<b 語 \u001b[2J\r\n\u007f\u009b\u202e\u2066\u2028\udb40\udc41\\"`)
	assert.Equal(t, text, chain(t, contents(t, log))[0].Reason)
}

func TestWaitForTheLockIsBounded(t *testing.T) {
	log := newLog(t)
	log.lockWait = 20 * time.Millisecond
	lock, err := acquire(log.path+".lock", time.Now())
	require.NoError(t, err)
	require.ErrorContains(t, log.Append(core.Record{}), "end the process that holds it")
	require.NoError(t, lock.Unlock())
	require.NoError(t, log.Append(core.Record{}))
}

func TestLogThatKeepsNothingIsRefused(t *testing.T) {
	log := New(filepath.Join(t.TempDir(), "audit.jsonl"), Options{})
	require.NoError(t, syscall.Mkfifo(log.path, 0o600))
	require.ErrorContains(t, log.Append(core.Record{}), "not a regular file")
}

const childVariable = "AUDITLOG_TEST_PATH"

// child runs the calling test again in another process, with the log's path in childVariable.
func child(t *testing.T, log *Log) {
	command := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	command.Env = append(os.Environ(), childVariable+"="+log.path)
	output, err := command.CombinedOutput()
	assert.NoError(t, err, string(output))
}

func TestManyProcessesAppendAtOnce(t *testing.T) {
	const processes, goroutines, each = 8, 4, 50
	var writers sync.WaitGroup
	if path := os.Getenv(childVariable); path != "" {
		log := New(path, Options{MaxSize: 256 * core.KiB, Keep: 1000})
		log.lockWait = time.Minute
		for g := range goroutines {
			writers.Go(func() {
				for i := range each {
					assert.NoError(t, log.Append(core.Record{RunID: fmt.Sprint(os.Getpid(), g, i), Code: strings.Repeat("x", 200*i)}))
				}
			})
		}
		writers.Wait()
		return
	}
	log := newLog(t)
	for range processes {
		writers.Go(func() { child(t, log) })
	}
	for range 5 {
		report, err := log.Verify(t.Context(), "")
		require.NoError(t, err, "while others write and rotate")
		assert.Empty(t, report.Torn)
	}
	writers.Wait()
	require.Greater(t, len(files(t, log)), 20)
	records, ids := chain(t, contents(t, log)), map[string]bool{}
	for _, record := range records {
		ids[record.RunID] = true
	}
	assert.Equal(t, []int{processes * goroutines * each, len(ids)}, []int{len(records), len(records)})
}

func TestShortWriteLeavesNoHalfLine(t *testing.T) {
	if path := os.Getenv(childVariable); path != "" {
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 1 << 20, Max: 1 << 20}))
		err := New(path, Options{}).Append(core.Record{Code: strings.Repeat("x", 2<<20)})
		require.ErrorIs(t, err, syscall.EFBIG)
		require.ErrorContains(t, err, "raise the limit")
		return
	}
	log := newLog(t)
	require.NoError(t, log.Append(core.Record{}))
	before := contents(t, log)
	child(t, log)
	assert.Equal(t, before, contents(t, log))
}

func BenchmarkAppend(b *testing.B) {
	for _, size := range []int64{0, 1 << 30} {
		b.Run("after_bytes="+strconv.FormatInt(size, 10), func(b *testing.B) {
			file, err := os.Create(filepath.Join(b.TempDir(), "audit.jsonl"))
			require.NoError(b, err)
			_, err = file.WriteAt([]byte("\n{}\n"), size)
			require.NoError(b, err)
			require.NoError(b, file.Close())
			log := New(file.Name(), Options{})
			for b.Loop() {
				require.NoError(b, log.Append(core.Record{Tool: "run_code", Digest: hashOf("")}))
			}
		})
	}
}
