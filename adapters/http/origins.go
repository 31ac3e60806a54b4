package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/rs/cors"
)

// allowlist says by which names the server may be reached, and from which pages.
type allowlist struct{ hosts, origins []string }

func newAllowlist(hosts, origins []string) (allowlist, error) {
	s := allowlist{hosts: []string{"localhost"}}
	for _, host := range hosts {
		if u, err := url.Parse("//" + host); err != nil || u.Host != host || u.Hostname() == "" || strings.Contains(host, "*") {
			return s, fmt.Errorf("%q is not a host name: write one such as sandbox.example.com", host)
		}
		s.hosts = append(s.hosts, hostName(host))
	}
	for _, origin := range origins {
		plain := strings.TrimSuffix(strings.ToLower(origin), "/")
		u, err := url.Parse(plain)
		if err != nil || u.Host == "" || plain != u.Scheme+"://"+u.Host || strings.Contains(plain, "*") {
			return s, fmt.Errorf("%q is not an origin: write a scheme and a host, such as https://app.example.com", origin)
		}
		// Browsers leave out the scheme's own port.
		s.origins = append(s.origins, strings.TrimSuffix(plain, map[string]string{"http": ":80", "https": ":443"}[u.Scheme]))
	}
	return s, nil
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

func (s allowlist) hasOrigin(origin string) bool {
	return slices.Contains(s.origins, strings.ToLower(origin))
}

// hasHost accepts any IP address, because DNS rebinding needs a name.
func (s allowlist) hasHost(hostPort string) bool {
	name := hostName(hostPort)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(s.hosts, name)
}

// checkOrigin refuses requests for unknown hosts and from other sites' pages, and adds CORS headers for the allowed origins.
// CORS alone would only hide the response from such a page.
func (s *Server) checkOrigin(allowed allowlist, next http.Handler) http.Handler {
	// With an empty list of origins, the library would allow all of them.
	withCORS := cors.New(cors.Options{
		AllowOriginFunc: allowed.hasOrigin, AllowedMethods: append(methods(), http.MethodHead), AllowedHeaders: []string{"*"},
		ExposedHeaders: []string{"Location", "Retry-After", "Link", "Preference-Applied", "X-Next-Token", skippedLinesHeader}, MaxAge: 600,
	}).Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		origin := r.Header.Get("Origin")
		_, originHost, _ := strings.Cut(origin, "://")
		switch {
		case !allowed.hasHost(r.Host):
			s.refuse(w, problem(http.StatusForbidden, "this server is not known as %.100q: start it with --allow-host for that name", hostName(r.Host)))
		case origin != "" && !allowed.hasOrigin(origin) && !strings.EqualFold(originHost, r.Host):
			s.refuse(w, problem(http.StatusForbidden, "pages of %.100q may not call this server: start it with --allow-origin for that site", origin))
		default:
			withCORS.ServeHTTP(w, r)
		}
	})
}
