package auditlog_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core/auditlog"
)

func TestLogBehindABrokenLinkDoesNotVerify(t *testing.T) {
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink("moved", link))
	for _, path := range []string{link, filepath.Join(link, "audit.jsonl")} {
		_, err := auditlog.New(path, auditlog.Options{}).Verify(t.Context(), "")
		assert.ErrorContains(t, err, link+" is a link to something that does not exist")
	}
}
