package httpapi

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"sandbox/adapters/http/internal/compat"
	"sandbox/adapters/http/internal/e2b"
	"sandbox/adapters/http/internal/judge0"
	"sandbox/adapters/http/internal/piston"
	"sandbox/adapters/http/internal/sandboxfusion"
	"sandbox/core"
)

// compatAPIs are the other services' APIs that [Options.Compat] can name.
var compatAPIs = map[string]func(compat.Server) compat.API{
	"e2b":           e2b.New,
	"judge0":        judge0.New,
	"piston":        piston.New,
	"sandboxfusion": sandboxfusion.New,
}

// CompatNames lists what [Options.Compat] can name.
func CompatNames() []string { return slices.Sorted(maps.Keys(compatAPIs)) }

// NewE2BKey makes a secret in the only format that all of E2B's SDKs accept.
func NewE2BKey() string { return e2b.NewKey() }

// mountCompat adds the routes of the APIs that the options name, and notes their work in the background.
func (s *Server) mountCompat(mux *http.ServeMux) (http.Handler, error) {
	o, mounted, handler := s.options, map[string]bool{}, http.Handler(mux)
	server := compat.Server{Runs: s.runs, Settings: o.Settings, Submissions: o.Submissions, Languages: new(compat.Catalog), Logf: func(string, ...any) {}}
	if o.Log != nil {
		server.Logf = o.Log.Printf
	}
	for _, given := range o.Compat {
		name := strings.ToLower(given)
		if compatAPIs[name] == nil {
			return nil, fmt.Errorf("%.40q is not an API that sandbox can serve: give --compat one or more of %s", given, strings.Join(CompatNames(), ", "))
		}
		if !mounted[name] {
			mounted[name], handler = true, s.mountAPI(mux, compatAPIs[name](server), handler)
		}
	}
	if !mounted["e2b"] {
		handler = s.mountAPI(mux, e2b.Off(), handler)
	}
	return handler, nil
}

// mountAPI gives next behind the API's screen.
func (s *Server) mountAPI(mux *http.ServeMux, api compat.API, next http.Handler) http.Handler {
	for pattern, serve := range api.Routes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.refuseCompat(w, r, api, nil, s.serveWithToken(w, r, api, serve))
		})
	}
	for pattern, route := range api.SessionRoutes {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			s.refuseCompat(w, r, api, route.Refuse, s.serveInSession(w, r, api, route))
		})
	}
	if api.Serve != nil {
		s.background = append(s.background, api.Serve)
	}
	if api.Screen == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := api.Screen(r); err != nil {
			s.refuseCompat(w, r, api, nil, err)
		} else {
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) serveWithToken(w http.ResponseWriter, r *http.Request, api compat.API, serve func(*compat.Request) error) error {
	c, err := s.authorize(w, r, access{secret: api.Secret(r), roles: []core.Role{core.RoleRun}, patient: api.Patient})
	if err != nil {
		return err
	}
	defer s.release(c)
	return c.Redact(serve(c.compatRequest()))
}

func (s *Server) serveInSession(w http.ResponseWriter, r *http.Request, api compat.API, route compat.SessionRoute) error {
	session, err := route.Open(r)
	if err != nil {
		return err
	}
	c, err := s.admit(w, r, session.Client(), access{patient: api.Patient, streamsBody: route.StreamsBody})
	if err != nil {
		return err
	}
	defer s.release(c)
	request := c.compatRequest()
	if request.Session = session; route.StreamsBody {
		request.Body = compatBody{io.NopCloser(&uploadBody{body: r.Body, connection: http.NewResponseController(w)})}
	}
	return c.Redact(route.Serve(request))
}

func (c *client) compatRequest() *compat.Request {
	metered := *c.r
	metered.Body = compatBody{c.body}
	return &compat.Request{Request: &metered, Client: c.Client, Writer: c.w, Budget: compatBudget{c}}
}

// refuseCompat answers with an error, if there is one, in the API's form or with a route's own writer.
func (s *Server) refuseCompat(w http.ResponseWriter, r *http.Request, api compat.API, write func(http.ResponseWriter, *http.Request, int, string), err error) {
	if err == nil {
		return
	}
	p := asProblem(err)
	status, body := api.Refusal(p.Status, p.Detail)
	s.metrics.countRefusal(status)
	maps.Copy(w.Header(), p.GetHeaders())
	if status == http.StatusUnauthorized && !api.NoBasic {
		// Some clients send a URL's password only once they are asked for it.
		w.Header().Add("WWW-Authenticate", `Basic realm="sandbox"`)
	}
	if write != nil {
		write(w, r, status, p.Detail)
	} else {
		writeJSON(w, status, jsonType, body)
	}
}

// compatBody says that a body which did not arrive is the client's fault.
type compatBody struct{ io.ReadCloser }

func (b compatBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = problem(http.StatusRequestTimeout, "the whole body did not arrive within %s: send it again", bodyTimeout)
	}
	return n, err
}

// compatBudget implements [compat.Budget].
type compatBudget struct{ client *client }

func (b compatBudget) Charge(size core.Size) error {
	b.client.body.cost += size
	return b.client.body.charge(b.client.body.cost)
}

func (b compatBudget) Reserve(size int) error { return b.client.reserveResponseMemory(size) }

func (b compatBudget) Await(size int) { b.client.waitForResponseMemory(size) }
