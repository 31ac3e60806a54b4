package runner

import (
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheProxyOfARegistry(t *testing.T) {
	t.Setenv("HTTPS_PROXY", "http://variable.invalid")
	t.Setenv("NO_PROXY", "a.invalid")
	t.Setenv("no_proxy", "")
	r, err := parseRegistry([]byte(`{"urls": ["https://c.invalid"], "proxy": "me:password@own.invalid:8080", "no_proxy": "b.invalid"}`))
	require.NoError(t, err)
	assert.NotContains(t, string(r.settings), "password", "the installer's box gets these")
	for host, want := range map[string]bool{"a.invalid": false, "files.b.invalid": false, "localhost": false, "c.invalid": true} {
		if proxy := r.proxyFor(&url.URL{Scheme: "https", Host: host}); assert.Equal(t, want, proxy != nil, host) && want {
			assert.Equal(t, "own.invalid:8080", proxy.Host)
		}
	}
}
