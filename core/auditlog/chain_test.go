//go:build unix

package auditlog

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func eachSeed(t *testing.T, seeds int, property func(*testing.T, *rand.Rand)) {
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { property(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func someRecord(random *rand.Rand, n int) core.Record {
	return core.Record{
		Tool: pick(random, "Bash", "Read", "mcp__a__b", `x","tool":"Bash`, "語"), Frontend: pick(random, "hook", "mcp"),
		Verdict: pick(random, core.Allow, core.Ask, core.Deny), Mode: pick(random, core.Permissive, core.CodeOnly),
		Flagged: random.IntN(3) == 0, RunID: fmt.Sprint("r", n),
		Reason: strings.Repeat(pick(random, "deny ", "\n", `"flagged"`, "語\x1b"), random.IntN(20)),
	}
}

// history writes a log through crashes at every step of an append, and gives the run ids of the records that got in.
func history(t *testing.T, random *rand.Rand, keep int) (log *Log, written []string) {
	log = New(newLog(t).path, Options{MaxSize: 2 * core.KiB, Keep: keep})
	for n := range 40 {
		record := someRecord(random, n)
		require.NoError(t, log.Append(record))
		written = append(written, record.RunID)
		whole := text(t, log.path)
		start := strings.LastIndexByte(whole[:len(whole)-1], '\n') + 1
		switch fate := random.IntN(10); {
		case n == 0 || n == 39:
		case fate < 3: // the write was cut short
			require.NoError(t, os.Truncate(log.path, int64(start+pick(random, 0, random.IntN(len(whole)-start-1)))))
			written = written[:len(written)-1]
		case fate == 3: // only its line end was lost
			require.NoError(t, os.Truncate(log.path, int64(len(whole)-1)))
		case fate == 4: // the next writer died after its rename
			_, live, err := log.numbers()
			require.NoError(t, err)
			require.NoError(t, os.Rename(log.path, log.rotatedPath(live)))
		}
		_, err := log.Verify(t.Context(), "")
		require.NoError(t, err, "after record %d", n)
	}
	return log, written
}

func entries(t *testing.T, log *Log, q Query) (found []Entry) {
	require.NoError(t, log.Read(t.Context(), q, func(e *Entry) error {
		found = append(found, *e)
		return nil
	}))
	return found
}

func TestCrashesAndRotationKeepTheChain(t *testing.T) {
	eachSeed(t, 30, func(t *testing.T, random *rand.Rand) {
		keep := pick(random, 2, 100)
		log, written := history(t, random, keep)
		report, err := log.Verify(t.Context(), "")
		require.NoError(t, err)
		var ids []string
		skipped := 0
		for _, entry := range entries(t, log, Query{Skipped: func(string) { skipped++ }}) {
			ids = append(ids, entry.RunID)
		}
		assert.Equal(t, written[len(written)-report.Records:], ids)
		assert.Equal(t, report.Records < len(written), report.After != "", "it says when older records are gone")
		assert.True(t, keep == 2 || report.Records == len(written))
		assert.Len(t, report.Torn, skipped)
	})
}

func TestEveryEditIsFound(t *testing.T) {
	eachSeed(t, 15, func(t *testing.T, random *rand.Rand) {
		log, _ := history(t, random, 100)
		report, err := log.Verify(t.Context(), "")
		require.NoError(t, err)
		for range 40 {
			path := pick(random, files(t, log)...)
			before := text(t, path)
			if before == "" {
				continue
			}
			lines := strings.Split(strings.TrimSuffix(before, "\n"), "\n")
			i := random.IntN(len(lines))
			at := random.IntN(len(lines[i]))
			switch random.IntN(5) {
			case 0:
				lines = slices.Delete(lines, i, i+1)
			case 1:
				lines = slices.Insert(lines, i, pick(random, lines[i], "", "{}", lines[i][:at]))
			case 2:
				lines[i] = lines[i][:at]
			case 3:
				lines[i] = lines[i][:at] + "~" + lines[i][at+1:]
			case 4:
				lines = nil
			}
			require.NoError(t, os.WriteFile(path, []byte(strings.Join(lines, "\n")), 0o600))
			switch after, err := log.Verify(t.Context(), report.Head); {
			case err == nil && len(lines) == 0:
				require.NotEmpty(t, after.After, "only the oldest file can go, and not in silence")
			case err == nil:
				require.NotEqual(t, report.Start, after.Start, "%s, line %d", path, i+1)
			default:
				require.ErrorIs(t, err, ErrBroken)
			}
			require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		}
	})
}

func TestRotationKeepsTheNewestFiles(t *testing.T) {
	log := New(newLog(t).path, Options{MaxSize: 1, Keep: 2})
	for range 5 {
		require.NoError(t, log.Append(core.Record{}))
	}
	assert.Equal(t, []string{log.rotatedPath(3), log.rotatedPath(4), log.path}, files(t, log))
}

func TestOldestKeptFileMustBeWhole(t *testing.T) {
	log := New(newLog(t).path, Options{MaxSize: core.KiB, Keep: 1})
	for range 30 {
		require.NoError(t, log.Append(core.Record{}))
	}
	oldest := files(t, log)[0]
	_, rest, _ := strings.Cut(text(t, oldest), "\n")
	require.NoError(t, os.WriteFile(oldest, []byte(rest), 0o600))
	_, err := log.Verify(t.Context(), "")
	require.ErrorContains(t, err, oldest+", line 1: the records before it were removed")
}

func TestLogSavedOnWindowsVerifies(t *testing.T) {
	log := newLog(t)
	for range 2 {
		require.NoError(t, log.Append(core.Record{}))
		saved := "\ufeff" + strings.ReplaceAll(string(core.CleanText([]byte(contents(t, log)))), "\n", "\r\n")
		require.NoError(t, os.WriteFile(log.path, []byte(saved), 0o600))
	}
	report, err := log.Verify(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, 2, report.Records)
}
