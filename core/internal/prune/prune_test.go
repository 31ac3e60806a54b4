package prune_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/internal/prune"
)

func TestApply(t *testing.T) {
	protectOldest := func(name string, _ time.Duration) bool { return name == "c.part" }
	for name, test := range map[string]struct {
		set  func(*prune.Policy)
		want []string
	}{
		"within limits": {func(*prune.Policy) {}, []string{"a", "b", "c.part", "lock"}},
		"size":          {func(p *prune.Policy) { p.MaxSize = 250 * core.KiB }, []string{"a", "b"}},
		"entries":       {func(p *prune.Policy) { p.MaxEntries = 1 }, []string{"a"}},
		"age":           {func(p *prune.Policy) { p.MaxAge = 150 * time.Minute }, []string{"a", "b"}},
		"partial":       {func(p *prune.Policy) { p.PartialSuffix = ".part" }, []string{"a", "b", "lock"}},
		"only folders":  {func(p *prune.Policy) { p.MaxEntries, p.OnlyDirs = 0, true }, []string{"lock"}},
		"protected":     {func(p *prune.Policy) { p.MaxEntries, p.PartialSuffix, p.Protect = 0, ".part", protectOldest }, []string{"c.part"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			for _, file := range []string{"a/data", "b/data", "c.part/data", "lock"} {
				require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, file)), 0o700))
				require.NoError(t, os.WriteFile(filepath.Join(dir, file), make([]byte, 100*core.KiB), 0o600))
			}
			for i, entry := range []string{"a", "b", "c.part", "lock"} {
				require.NoError(t, os.Chtimes(filepath.Join(dir, entry), time.Time{}, time.Now().Add(-time.Duration(i+1)*time.Hour)))
			}
			policy := prune.Policy{MaxSize: math.MaxInt, MaxEntries: math.MaxInt, MaxAge: math.MaxInt}
			test.set(&policy)
			policy.Apply(dir)

			entries, err := os.ReadDir(dir)
			require.NoError(t, err)
			var left []string
			for _, entry := range entries {
				left = append(left, entry.Name())
			}
			assert.Equal(t, test.want, left)
		})
	}
}
