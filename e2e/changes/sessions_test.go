package changes

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestANewSessionOfAnOldNameStartsWithoutItsChanges(t *testing.T) {
	p := newProject(t, "permissive")
	first := p.edit(t, "echo 1 >closed", "--session", "s")
	require.Zero(t, p.CLI(t, "sessions", "close", "s").ExitCode)
	second := p.edit(t, "echo 2 >expired", "--session", "s")

	p.Configure(t, fmt.Sprintf("mode = %q\n[sessions]\nexpiry = %q\n", "permissive", "1s"))
	time.Sleep(2 * time.Second)
	third := p.edit(t, "echo 3 >last", "--session", "s")
	for id, name := range map[string]string{first: "closed", second: "expired", third: "last"} {
		assert.Equal(t, []string{name}, p.relative(p.apply(t, id).Applied))
	}
}
