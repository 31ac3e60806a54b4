package runner

import (
	"cmp"
	"encoding/json"
	"net"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"sandbox/core"
)

// registry is where an install gets its packages.
type registry struct {
	// settings are for the installer. They lack the proxy, whose password no box needs.
	settings []byte
	hosts    []string
	proxyFor func(*url.URL) *url.URL
}

func parseRegistry(settings []byte) (r registry, err error) {
	var known struct {
		URLs    []string
		Proxy   string
		NoProxy string `json:"no_proxy"`
	}
	var all map[string]json.RawMessage
	if err := cmp.Or(json.Unmarshal(settings, &known), json.Unmarshal(settings, &all)); err != nil {
		return r, core.Errorf(core.ErrUnavailable, "the registry's settings are not JSON (%w): set registry under [languages.NAME] in config.toml", err)
	}
	proxies := httpproxy.FromEnvironment()
	proxies.HTTPProxy, proxies.HTTPSProxy = cmp.Or(known.Proxy, proxies.HTTPProxy), cmp.Or(known.Proxy, proxies.HTTPSProxy)
	proxies.NoProxy = strings.Join([]string{known.NoProxy, proxies.NoProxy}, ",")
	proxyFor := proxies.ProxyFunc()
	r.proxyFor = func(target *url.URL) *url.URL {
		proxy, _ := proxyFor(target) // It fails only in a CGI script.
		return proxy
	}
	for _, address := range known.URLs {
		u, err := url.Parse(address)
		if err != nil || !isWebAddress(u) {
			return r, core.Errorf(core.ErrUnavailable, "one of your package registries is not a web address: set registry under [languages.NAME] in config.toml")
		}
		if proxy := r.proxyFor(u); proxy != nil && !isWebAddress(proxy) {
			return r, core.Errorf(core.ErrUnavailable, "your proxy for %s is not an HTTP proxy: name one such as http://proxy.example.com:3128, or add the host to NO_PROXY", u.Hostname())
		}
		r.hosts = append(r.hosts, net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])))
	}
	delete(all, "proxy")
	r.settings, err = json.Marshal(all)
	return r, err
}

func isWebAddress(u *url.URL) bool {
	return u.Hostname() != "" && (u.Scheme == "http" || u.Scheme == "https")
}
