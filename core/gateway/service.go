package gateway

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"sandbox/core"
)

// service is a reverse proxy to one of the host's services.
type service struct {
	core.HostService
	inBox string
}

// overrideHeaders are prefixes of the headers that frameworks use in place of the request's method, path or sender.
var overrideHeaders = []string{
	"x-http-method", "x-method-override", "x-original-", "x-rewrite-", "x-forwarded-", "x-real-ip", "forwarded", "x-sandbox-",
	"proxy", "upgrade", "connection",
	// An encoded answer could not be searched for secrets.
	"accept-encoding",
}

func (s *service) serve(w http.ResponseWriter, r *http.Request, current *run) {
	headers, secrets, refusal := s.headers()
	if refusal == "" {
		refusal = s.check(r)
	}
	if !current.admit(w, fmt.Sprintf("%s %s %s", r.Method, s.Name, r.URL.EscapedPath()), refusal) {
		return
	}
	redacting := headerRedactor{w, secrets}
	defer redacting.redact() // by now the header holds the trailers
	forward(redacting, r, &httputil.ReverseProxy{
		Transport: current.transport,
		Rewrite: func(pr *httputil.ProxyRequest) {
			// The service gets the path that was checked, in its one plain encoding.
			pr.Out.URL.RawPath, pr.Out.Trailer = "", nil
			pr.SetURL(s.URL)
			for name := range pr.Out.Header {
				if s.isReserved(name) {
					delete(pr.Out.Header, name)
				}
			}
			if len(secrets) > 0 {
				pr.Out.Header.Del("Range") // it could fetch a secret in pieces
			}
			for name, value := range headers {
				pr.Out.Header.Set(name, value)
			}
			pr.Out.Host = pr.Out.Header.Get("Host") // empty, and so the URL's, unless config sets it
			pr.Out.Header.Set("X-Sandbox-Caller", url.QueryEscape(current.caller.Name))
			if user := current.caller.User; user != "" {
				pr.Out.Header.Set("X-Sandbox-User", url.QueryEscape(user))
			}
		},
		ModifyResponse: func(response *http.Response) error {
			s.rewriteLocation(response)
			redactBody(response, secrets)
			return nil
		},
	})
}

// isReserved reports whether code may not set the header. Like CGI, it treats a hyphen and an underscore as the same.
func (s *service) isReserved(header string) bool {
	plain := func(name string) string { return strings.ReplaceAll(strings.ToLower(name), "_", "-") }
	for name := range s.Headers {
		if plain(name) == plain(header) {
			return true
		}
	}
	return slices.ContainsFunc(overrideHeaders, func(prefix string) bool { return strings.HasPrefix(plain(header), prefix) })
}

var (
	hostVariable = lazyPattern(`\$\{\w+\}`)
	secretHeader = lazyPattern(`(?i)auth|token|key|secret|password|cookie`)
	// ambiguous finds, in a decoded path, what some server would decode again, merge or take for a separator.
	ambiguous = lazyPattern(`(?i)%([0-9a-f]{2}|u[0-9a-f]{4})|//|[\\;?#\p{Cc}]|/[. ]+(/|$)`)
)

func lazyPattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// headers fills in the host's variables. The secrets are their values, and credentials that config spells out.
func (s *service) headers() (headers map[string]string, secrets []string, refusal string) {
	headers = map[string]string{}
	for name, template := range s.Headers {
		headers[name] = hostVariable().ReplaceAllStringFunc(template, func(reference string) string {
			value := strings.TrimSpace(os.Getenv(strings.Trim(reference, "${}")))
			if value == "" {
				refusal = fmt.Sprintf("the service's headers need %s, which is not set; the user must set it for sandbox", reference)
			}
			secrets = append(secrets, value)
			return value
		})
		if words := strings.Fields(headers[name]); len(words) > 0 && secretHeader().MatchString(name) {
			secrets = append(secrets, words[len(words)-1])
		}
	}
	return headers, redactable(secrets), refusal
}

func (s *service) check(r *http.Request) (refusal string) {
	if !plainPath(r.URL.Path) || strings.Contains(strings.ToLower(r.URL.EscapedPath()), "%2f") {
		return `servers read this path in more than one way; write it without "..", "//", ";", backslashes, encoded separators or double encoding`
	}
	for name := range r.URL.Query() {
		// PHP reads a dot in a name as an underscore.
		if slices.Contains([]string{"_method", ".method"}, strings.ToLower(strings.TrimSpace(name))) {
			return "the query overrides the method; leave _method out"
		}
	}
	var allowed []string
	for _, route := range s.Allow {
		// A prefix ends where a name does: /nodes does not cover /nodes-admin.
		folder := strings.TrimSuffix(route.Prefix, "/") + "/"
		if route.Method == r.Method && (r.URL.Path == route.Prefix || strings.HasPrefix(r.URL.Path, folder)) {
			return ""
		}
		allowed = append(allowed, route.Method+" "+route.Prefix)
	}
	return "the service allows only " + strings.Join(allowed, ", ")
}

// plainPath reports whether a decoded path means the same to every server.
func plainPath(path string) bool {
	return strings.HasPrefix(path, "/") && utf8.ValidString(path) && !ambiguous().MatchString(path)
}

// rewriteLocation turns a redirect within the service back to the box's address for it. The client then follows it, and is
// checked again; the gateway follows none.
func (s *service) rewriteLocation(response *http.Response) {
	location, err := response.Location()
	if err != nil || location.Host != s.URL.Host {
		return
	}
	if path, within := strings.CutPrefix(location.Path, strings.TrimSuffix(s.URL.Path, "/")+"/"); within {
		inBox := url.URL{Scheme: "http", Host: s.inBox, Path: "/" + path, RawQuery: location.RawQuery, Fragment: location.Fragment}
		response.Header.Set("Location", inBox.String())
	}
}
