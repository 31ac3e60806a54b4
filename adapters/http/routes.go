package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"sandbox/core"
)

// configureHuma sets the library's global variables.
var configureHuma = sync.OnceFunc(func() {
	huma.NewError = humaProblem
	// No response has null for a list.
	huma.DefaultArrayNullable = false
})

func (s *Server) routes() *http.ServeMux {
	configureHuma()
	mux := http.NewServeMux()
	config := huma.DefaultConfig("sandbox", s.options.Version)
	config.Components.Schemas.RegisterTypeAlias(reflect.TypeFor[core.RequestedSize](), reflect.TypeFor[sizeSchema]())
	config.DocsPath, config.SchemasPath, config.CreateHooks, config.RejectUnknownQueryParameters = "", "", nil, true
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	r := router{s, humago.New(mux, config)}

	const (
		run, approve, admin = core.RoleRun, core.RoleApprove, core.RoleAdmin
		ok, noContent       = http.StatusOK, http.StatusNoContent
	)
	handleJSON(r, ok, r.op("GET /api/me", "getIdentity", "Who the token is"), identify)
	handleJSON(r, ok, r.op("GET /api/status", "getStatus", "What can run here", run), getStatus)
	handleJSON(r, ok, r.op("GET /api/languages", "listLanguages", "List the languages", run), listLanguages)
	handleJSON(r, ok, r.op("POST /api/check", "check", "Get the verdict on code, without running it", run).accepts(core.Request{}), check)
	handle(r, r.op("POST /api/execute", "execute", "Run code", run).accepts(core.Request{}).executes(core.Result{}), s.postExecute)

	handleJSON(r, ok, r.op("GET /api/runs", "listRuns", "List runs, the newest first", run), listRuns)
	handle(r, r.op("GET /api/runs/{id}", "getRun", "Get or follow a run", run).returns(ok, Run{}).streams(runEvents), s.getRun)
	handleJSON(r, ok, r.op("GET /api/runs/{id}/source", "getRunSource", "Get a run's code and inputs", run), getRunSource)
	handleJSON(r, ok, r.op("POST /api/runs/{id}/cancel", "cancelRun", "Cancel a run", run), cancelRun)
	handle(r, r.op("GET /api/events", "followEvents", "Follow the caller's changes", run, approve).
		returns(ok, nil).streams("run, artifacts and approvals"), s.streamEvents)

	handleJSON(r, ok, r.op("GET /api/sessions", "listSessions", "List sessions", run), listSessions)
	handle(r, r.op("DELETE /api/sessions/{name}", "closeSession", "Close a session", run).returns(noContent, nil), deleteSession)
	r.handleSessionFiles()
	r.handleChanges()

	handleJSON(r, ok, r.op("GET /api/artifacts", "listArtifacts", "List or search artifacts", run), listArtifacts)
	handleJSON(r, http.StatusCreated, r.op("POST /api/artifacts", "createArtifact", "Create an artifact", run).accepts(ArtifactDraft{}), createArtifact)
	handleJSON(r, ok, r.op("GET /api/artifacts/{id}", "getArtifact", "Get an artifact", run), getArtifact)
	handleJSON(r, ok, r.op("PUT /api/artifacts/{id}", "replaceArtifact", "Replace an artifact", run).accepts(ArtifactDraft{}), editArtifact[ArtifactDraft])
	handleJSON(r, ok, r.op("PATCH /api/artifacts/{id}", "changeArtifact", "Change some fields", run).accepts(ArtifactPatch{}), editArtifact[ArtifactPatch])
	handle(r, r.op("DELETE /api/artifacts/{id}", "deleteArtifact", "Delete an artifact", run).returns(noContent, nil), deleteArtifact)
	handle(r, r.op("POST /api/artifacts/{id}/execute", "executeArtifact", "Run an artifact", run).accepts(ArtifactExecution{}).
		executes(ArtifactResult{}), s.executeArtifact)

	handleJSON(r, ok, r.op("GET /api/approvals", "listApprovals", "List pending approvals", approve), listApprovals)
	handleJSON(r, ok, r.op("GET /api/approvals/{id}", "getApproval", "Get an approval, with its code", approve), getApproval)
	handleJSON(r, ok, r.op("POST /api/approvals/{id}/approve", "approve", "Let the run continue", approve), decide(core.ApprovalApproved))
	handleJSON(r, ok, r.op("POST /api/approvals/{id}/deny", "deny", "Refuse the run", approve), decide(core.ApprovalDenied))
	handleJSON(r, ok, r.op("POST /api/approvals/{id}/withdraw", "withdraw", "Take back a request that is pending or approved", approve), withdraw)

	handle(r, r.op("GET /api/audit", "getAudit", "Read or follow the audit log", admin).returns(ok, []core.Record{}).streams("record"), s.getAudit)
	handle(r, r.op("GET /metrics", "getMetrics", "Prometheus metrics", admin).returns(ok, ""), s.metrics.serve)
	if s.options.MCP != nil {
		handle(r, r.op("POST /mcp", "mcp", "MCP over streamable HTTP", run).returns(ok, nil).streams("JSON-RPC messages"), forwardTo(s.options.MCP(requestService{s})))
	}
	huma.Register(r.api, huma.Operation{Method: http.MethodGet, Path: "/healthz", OperationID: "getHealth", Summary: "Whether the server is up"},
		func(context.Context, *noInput) (*health, error) { return &health{Body: Health{Status: "ok"}}, nil })
	refineSchemas(config.Components.Schemas)

	if s.options.Console != nil {
		mux.Handle("GET /{$}", s.options.Console)
		mux.Handle("GET /assets/", s.options.Console)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, request *http.Request) { s.refuse(w, s.noRoute(mux, w, request)) })
	return mux
}

// Health is the response of a server that is up.
type Health struct {
	Status string `json:"status"`
}

type health struct{ Body Health }

func methods() []string {
	return []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
}

func (s *Server) noRoute(mux *http.ServeMux, w http.ResponseWriter, r *http.Request) error {
	var allowed []string
	for _, method := range methods() {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
			allowed = append(allowed, method)
		}
	}
	if prefix, _, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/"); len(allowed) == 0 && compatAPIs[prefix] != nil {
		if slices.ContainsFunc(s.options.Compat, func(name string) bool { return strings.EqualFold(name, prefix) }) {
			return problem(http.StatusNotFound, "there is no route %.100q: sandbox serves only the part of this API that its manual lists in compat.md", r.URL.Path)
		}
		return problem(http.StatusNotFound, "there is no route %.100q: start the server with --compat %s, and use the routes that the manual lists", r.URL.Path, prefix)
	}
	if len(allowed) == 0 {
		return problem(http.StatusNotFound, "there is no route %.100q: /openapi.json lists them", r.URL.Path)
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	return problem(http.StatusMethodNotAllowed, "this route does not take %.20s: use %s", r.Method, strings.Join(allowed, " or "))
}
