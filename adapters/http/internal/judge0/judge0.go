// Package judge0 serves the API of Judge0 CE 1.13.
package judge0

import (
	"cmp"
	"net/http"
	"strings"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core/runs"
)

const maxBatch = 20

type adapter struct {
	compat.Server
	backlog *runs.Backlog
}

// New makes the API.
func New(server compat.Server) compat.API {
	a := adapter{Server: server, backlog: server.Runs.NewBacklog(server.Submissions, processor{server})}
	return compat.API{
		Routes: map[string]func(*compat.Request) error{
			"POST /judge0/submissions":        a.create,
			"POST /judge0/submissions/{$}":    a.create,
			"GET /judge0/submissions/{token}": a.get,
			"POST /judge0/submissions/batch":  a.createBatch,
			"GET /judge0/submissions/batch":   a.getBatch,
			"GET /judge0/languages":           a.listLanguages,
			"GET /judge0/languages/{$}":       a.listLanguages,
			"GET /judge0/languages/all":       a.listLanguages,
			"GET /judge0/languages/{id}":      a.getLanguage,
			"GET /judge0/statuses":            listStatuses,
			"GET /judge0/config_info":         a.getConfig,
			"GET /judge0/about":               getAbout,
			"POST /judge0/authenticate":       func(r *compat.Request) error { return r.Reply(http.StatusOK, struct{}{}) },
		},
		Secret: func(r *http.Request) string {
			return cmp.Or(strings.TrimSpace(r.Header.Get("X-Auth-Token")), compat.BearerOrBasic(r))
		},
		Refusal: refusal, Serve: a.backlog.Serve,
	}
}

func refusal(status int, message string) (int, any) {
	if status == http.StatusTooManyRequests {
		return http.StatusServiceUnavailable, map[string]string{"error": "queue is full", "message": message}
	}
	return status, map[string]string{"error": message}
}
