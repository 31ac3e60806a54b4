package httpapi

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// sites says by which names the server may be reached, and from which pages.
type sites struct{ hosts, origins []string }

func newSites(hosts, origins []string) (sites, error) {
	s := sites{hosts: []string{"localhost"}}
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

// knowsHost passes any IP address, as DNS rebinding takes a name.
func (s sites) knowsHost(hostPort string) bool {
	name := hostName(hostPort)
	_, err := netip.ParseAddr(name)
	return err == nil || slices.Contains(s.hosts, name)
}

// checkSite refuses what a strange page has a browser send, and speaks CORS with the pages that may call.
func (s *Server) checkSite(sites sites, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header, origin := w.Header(), strings.ToLower(r.Header.Get("Origin"))
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		header.Set("Vary", "Origin")
		_, originHost, _ := strings.Cut(origin, "://")
		switch {
		case !sites.knowsHost(r.Host):
			s.refuse(w, problem(http.StatusForbidden, "this server is not known as %.100q: start it with --allow-host for that name", hostName(r.Host)))
			return
		case slices.Contains(sites.origins, origin):
			header.Set("Access-Control-Allow-Origin", origin)
			header.Set("Access-Control-Expose-Headers", "Location, Retry-After")
			if r.Method == http.MethodOptions {
				header.Set("Access-Control-Allow-Methods", strings.Join(methods(), ", "))
				header.Set("Access-Control-Allow-Headers", r.Header.Get("Access-Control-Request-Headers"))
				header.Set("Access-Control-Max-Age", "600")
				w.WriteHeader(http.StatusNoContent)
				return
			}
		case origin != "" && !strings.EqualFold(originHost, r.Host):
			s.refuse(w, problem(http.StatusForbidden, "pages of %.100q may not call this server: start it with --allow-origin for that site", origin))
			return
		}
		next.ServeHTTP(w, r)
	})
}
