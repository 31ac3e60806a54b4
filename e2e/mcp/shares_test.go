package mcp

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestSharedFolders(t *testing.T) {
	a := account(t)
	share := filepath.Dir(a.Write(t, a.Home+"/share/data.csv", "1,2\n"))
	secret := a.Write(t, a.Home+"/secret", "canary")
	require.NoError(t, os.Symlink(secret, filepath.Join(share, "link")))
	a.Configure(t, fmt.Sprintf("shares = [%q]", share))
	server := a.MCP(t)
	copying := func(from string) (result rig.Result, err error) {
		request := map[string]any{"language": "bash", "code": "cat in; echo changed >in", "files": []map[string]string{{"path": "in", "from": from}}}
		err = server.Call(t.Context(), "run_code", request, &result)
		return result, err
	}

	for range 2 { // the second run shows that the first changed only its copy
		result, err := copying("data.csv")
		require.NoError(t, err)
		assert.Equal(t, "1,2\n", result.Stdout)
	}
	for _, from := range []string{secret, "../secret", "link"} {
		_, err := copying(from)
		assert.ErrorContains(t, err, "shared folder", from)
	}

	var status struct {
		Shares []struct{ Files []struct{ Path string } }
	}
	require.NoError(t, server.Call(t.Context(), "sandbox_status", struct{}{}, &status))
	require.Len(t, status.Shares, 1)
	assert.Equal(t, []struct{ Path string }{{"data.csv"}}, status.Shares[0].Files)
}
