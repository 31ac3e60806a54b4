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
	"sandbox/adapters/http/internal/judge0"
	"sandbox/adapters/http/internal/piston"
	"sandbox/adapters/http/internal/sandboxfusion"
	"sandbox/core"
)

// compatAPIs are the other services' APIs that [Options.Compat] can name.
var compatAPIs = map[string]func(compat.Server) compat.API{
	"judge0":        judge0.New,
	"piston":        piston.New,
	"sandboxfusion": sandboxfusion.New,
}

// CompatNames lists what [Options.Compat] can name.
func CompatNames() []string { return slices.Sorted(maps.Keys(compatAPIs)) }

// mountCompat adds the routes of the APIs that the options name, and notes their work in the background.
func (s *Server) mountCompat(mux *http.ServeMux) error {
	o, mounted := s.options, map[string]bool{}
	server := compat.Server{Runs: s.runs, Settings: o.Settings, Submissions: o.Submissions, Languages: new(compat.Catalog), Logf: func(string, ...any) {}}
	if o.Log != nil {
		server.Logf = o.Log.Printf
	}
	for _, given := range o.Compat {
		name := strings.ToLower(given)
		if compatAPIs[name] == nil {
			return fmt.Errorf("%.40q is not an API that sandbox can serve: give --compat one or more of %s", given, strings.Join(CompatNames(), ", "))
		}
		if mounted[name] {
			continue
		}
		mounted[name] = true
		api := compatAPIs[name](server)
		for pattern, handler := range api.Routes {
			mux.Handle(pattern, s.compatHandler(api, handler))
		}
		if api.Serve != nil {
			s.background = append(s.background, api.Serve)
		}
	}
	return nil
}

func (s *Server) compatHandler(api compat.API, handler func(*compat.Request) error) http.HandlerFunc {
	serve := func(w http.ResponseWriter, r *http.Request) error {
		c, err := s.authorize(w, r, access{secret: api.Secret(r), roles: []core.Role{core.RoleRun}, patient: api.Patient})
		if err != nil {
			return err
		}
		defer s.release(c)
		metered := *r
		metered.Body = compatBody{c.body}
		return c.Redact(handler(&compat.Request{Request: &metered, Client: c.Client, Writer: w, Budget: compatBudget{c}}))
	}
	return func(w http.ResponseWriter, r *http.Request) {
		if err := serve(w, r); err != nil {
			p := asProblem(err)
			status, body := api.Refusal(p.Status, p.Detail)
			s.metrics.countRefusal(status)
			maps.Copy(w.Header(), p.GetHeaders())
			if status == http.StatusUnauthorized {
				// Some clients send a URL's password only once they are asked for it.
				w.Header().Add("WWW-Authenticate", `Basic realm="sandbox"`)
			}
			writeJSON(w, status, jsonType, body)
		}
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
