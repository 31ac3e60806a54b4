// Package e2b serves the API that E2B's SDKs call. An E2B sandbox is an awake session.
//
// E2B has three servers, which share one port here: its API, which takes a key; the interpreter in each sandbox; and
// envd, the daemon for a sandbox's files and commands. The last two take the sandbox's own tokens.
package e2b

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"sandbox/adapters/http/internal/compat"
)

const (
	keyHeader       = "X-Api-Key"
	sandboxHeader   = "E2b-Sandbox-Id"
	portHeader      = "E2b-Sandbox-Port"
	envdPort        = "49983"
	interpreterPort = "49999"
)

type handler = func(*compat.Request) error

type adapter struct {
	compat.Server
	watchers watchers
}

// New makes the API.
func New(server compat.Server) compat.API {
	if err := server.Runs.CheckAwake(); err != nil {
		server.Logf("warning: E2B's SDKs will be refused: %v", err)
	}
	a := &adapter{Server: server, watchers: watchers{all: map[watcherKey]polledWatcher{}}}
	return compat.API{
		Routes: controlRoutes(), SessionRoutes: a.sandboxRoutes(), Screen: refuseOtherPorts,
		Secret: func(r *http.Request) string {
			return cmp.Or(strings.TrimSpace(r.Header.Get(keyHeader)), compat.Bearer(r))
		},
		Refusal: refusal, NoBasic: true,
		// The SDKs send many files at once, and repeat no request to a sandbox.
		Patient: true,
	}
}

// Off is for a server without the API. It has no routes, and tells an SDK why in the only form that the SDK can show.
func Off() compat.API {
	return compat.API{Refusal: refusal, Screen: func(r *http.Request) error {
		if r.Header.Get(keyHeader) == "" || !strings.HasPrefix(strings.TrimPrefix(r.URL.Path, "/v2"), "/sandboxes") {
			return nil
		}
		return compat.Errorf(http.StatusNotFound, "this server does not answer E2B's SDKs: start it with --compat e2b")
	}}
}

func controlRoutes() map[string]handler {
	routes := map[string]handler{
		"POST /sandboxes":                 create,
		"POST /v2/sandboxes":              create,
		"GET /v2/sandboxes":               list,
		"GET /sandboxes/{id}":             owned(describe),
		"DELETE /sandboxes/{id}":          owned(kill),
		"POST /sandboxes/{id}/connect":    owned(resume),
		"POST /v2/sandboxes/{id}/connect": owned(resume),
		"POST /sandboxes/{id}/timeout":    owned(setTimeout),
		"POST /sandboxes/{id}/pause":      owned(pause),
	}
	for feature, patterns := range missingRoutes() {
		for _, pattern := range patterns {
			routes[pattern] = func(*compat.Request) error { return feature.refusal() }
		}
	}
	return routes
}

func (a *adapter) sandboxRoutes() map[string]compat.SessionRoute {
	routes := map[string]compat.SessionRoute{
		"GET /health": {Open: a.byAccessToken, Serve: explained(health)},
		"GET /files":  {Open: a.bySignature("read"), Serve: explained(download)},
		"POST /files": {Open: a.bySignature("write"), Serve: explained(upload), StreamsBody: true},

		"POST /execute":               {Open: a.byAccessToken, Serve: explained(execute)},
		"POST /contexts":              {Open: a.byEitherToken, Serve: explained(createContext)},
		"GET /contexts":               {Open: a.byEitherToken, Serve: explained(listContexts)},
		"POST /contexts/{id}/restart": {Open: a.byEitherToken, Serve: explained(restartContext)},
		"DELETE /contexts/{id}":       {Open: a.byEitherToken, Serve: explained(removeContext)},
	}
	for _, p := range slices.Concat(processProcedures(), a.filesystemProcedures()) {
		routes["POST "+p.path] = compat.SessionRoute{Open: a.byAccessToken, Serve: p.serve, StreamsBody: p.streamsBody, Refuse: refuseRPC}
	}
	return routes
}

// refuseOtherPorts keeps a request for a program in a sandbox from reaching this server's own route of that path.
func refuseOtherPorts(r *http.Request) error {
	if port := r.Header.Get(portHeader); port != "" && port != envdPort && port != interpreterPort {
		return publicPorts.refusal()
	}
	return nil
}
