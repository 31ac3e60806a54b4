package rig

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// newestUser is an ordinary user whose PATH starts with the newest Python and Node.js.
const newestUser = "newest"

// OnNewest is a target for tests of what an interpreter's release could change.
func OnNewest() Target { return Target{"native", User{newestUser, Ordinary().UID}, OverMCP} }

func (a *Account) useNewest(t *testing.T) {
	a.Setenv("PATH", a.CopyNewest(t, "python")+":"+a.CopyNewest(t, "node")+":/usr/bin:/bin")
}

// Newest gives the folder that .ci/test-python or .ci/test-node has fetched. The name is "python" or "node".
func Newest(t *testing.T, name string) string {
	t.Helper()
	printed, err := exec.CommandContext(t.Context(), "bash", Checkout(".ci", "test-"+name)).Output()
	Need(t, err == nil, "the newest "+name+" from conda-forge, through micromamba")
	return strings.TrimSpace(string(printed))
}

// CopyNewest gives the bin folder of the account's own copy of [Newest], because the account can't enter the cache.
func (a *Account) CopyNewest(t *testing.T, name string) string {
	t.Helper()
	cached, own := Newest(t, name), a.Dir+"/"+name
	LinkTree(t, cached, own)
	// The programs would look for time zones and OpenSSL's settings in the cache.
	for _, settings := range glob(own + "/lib/python3.*/_sysconfigdata__*.py") {
		require.NoError(t, exec.CommandContext(t.Context(), "sed", "-i", "s|"+cached+"|"+own+"|g", settings).Run())
	}
	a.Setenv("OPENSSL_CONF", "/dev/null")
	return own + "/bin"
}

// LinkTree copies a folder, as hard links where it can.
func LinkTree(t *testing.T, from, to string) {
	t.Helper()
	require.NoError(t, exec.CommandContext(t.Context(), "sh", "-c", `cp -alT "$0" "$1" || cp -afT "$0" "$1"`, from, to).Run())
}
