package release

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestTheManualNamesEveryFlag(t *testing.T) {
	t.Parallel()
	manual, checked := strings.Join(slices.Collect(maps.Values(pages(t))), "\n"), 0
	for command, help := range helps(t, rig.NewAccount(t, rig.Ordinary())) {
		for _, flag := range regexp.MustCompile(`(?m)^\s+(--[\w-]+)`).FindAllStringSubmatch(help, -1) {
			assert.True(t, regexp.MustCompile(flag[1]+`[^\w-]`).MatchString(manual), "no page names %s of sandbox %s", flag[1], command)
			checked++
		}
	}
	assert.Greater(t, checked, 100)
}

func TestTheManualNamesEveryConfigKey(t *testing.T) {
	page := pages(t)[rig.Checkout("docs", "configuration.md")]
	for _, name := range []string{"document.go", "environment.go"} {
		schema, err := os.ReadFile(rig.Checkout("core", "config", name))
		require.NoError(t, err)
		keys := regexp.MustCompile(`"(\w+)": +\w+\(`).FindAllStringSubmatch(string(schema), -1)
		require.Greater(t, len(keys), 5)
		for _, key := range keys {
			assert.True(t, regexp.MustCompile("[`.[]"+key[1]+"[`.]").MatchString(page), "configuration.md does not name %s", key[1])
		}
	}
}
