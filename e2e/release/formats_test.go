package release

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// Each folder testdata/format-N is a home as some release left it, and never changes. A release that changes a format adds one.
// Its file "head" has the audit log's head hash, and "token" the secret of an admin token in its database.
func TestStoredFormatsStillOpen(t *testing.T) {
	homes, err := filepath.Glob("testdata/format-*")
	require.NoError(t, err)
	require.NotEmpty(t, homes)
	for _, home := range homes {
		t.Run(filepath.Base(home), func(t *testing.T) {
			t.Parallel()
			a := rig.NewAccount(t, rig.Ordinary())
			a.NeedNative(t)
			require.NoError(t, os.CopyFS(a.State, os.DirFS(home)))
			require.NoError(t, a.Own(a.State))
			require.Zero(t, a.Exec(t, "", "chmod", "-R", "go-rwx", a.State).ExitCode)
			read := func(name string) string {
				text, err := os.ReadFile(filepath.Join(home, name))
				require.NoError(t, err)
				return strings.TrimSpace(string(text))
			}

			assert.Contains(t, a.CLI(t, "mode").Stdout, "restrictive")
			api := a.Serve(t).As(read("token")).For("ada")
			assert.Contains(t, api.Want(t, http.StatusOK, "GET /api/status", nil).Body, `"timeout_seconds":45`)

			listed := api.Want(t, http.StatusOK, "GET /api/artifacts", nil)
			artifacts := rig.Decode[struct{ Artifacts []struct{ ID, Title string } }](t, listed.Body).Artifacts
			require.Len(t, artifacts, 1)
			assert.Equal(t, "Café", artifacts[0].Title)
			assert.Contains(t, api.Want(t, http.StatusOK, "POST /api/artifacts/"+artifacts[0].ID+"/execute", nil).Body, `"output":"stored\n"`)

			inSession := map[string]string{"language": "bash", "code": "cat notes/kept.txt", "session": "work"}
			assert.Equal(t, "kept\n", rig.Decode[rig.Result](t, api.Want(t, http.StatusOK, "POST /api/execute", inSession).Body).Stdout)

			pending := rig.Decode[[]struct{ ID string }](t, a.CLI(t, "approvals", "--json").Stdout)
			require.Len(t, pending, 1)
			assert.Contains(t, a.CLI(t, "approvals", "show", pending[0].ID).Stdout, "| print('waits')")

			verified := a.CLI(t, "audit", "verify", "--expect", read("head"))
			assert.Zero(t, verified.ExitCode, verified)
			assert.Contains(t, a.CLI(t, "audit").Stdout, "WebFetch")
		})
	}
}
