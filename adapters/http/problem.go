package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"sandbox/adapters/http/internal/compat"
)

const problemType = "application/problem+json"

// Problem is the body of every error (RFC 9457).
type Problem struct { //nolint:errname // The OpenAPI document takes this name, which is the standard's.
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail" doc:"The cause and the fix"`
}

func problem(status int, format string, args ...any) *Problem {
	return &Problem{Status: status, Title: http.StatusText(status), Detail: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string { return p.Detail }

// GetStatus implements [huma.StatusError].
func (p *Problem) GetStatus() int { return p.Status }

// ContentType implements [huma.ContentTypeFilter].
func (p *Problem) ContentType(string) string { return problemType }

// GetHeaders implements [huma.HeadersError].
func (p *Problem) GetHeaders() http.Header {
	switch p.Status {
	case http.StatusUnauthorized:
		return http.Header{"Www-Authenticate": {"Bearer"}}
	case http.StatusTooManyRequests:
		return http.Header{"Retry-After": {"1"}}
	}
	return nil
}

func asProblem(err error) *Problem {
	if p, ok := errors.AsType[*Problem](err); ok {
		return p
	}
	if e, ok := errors.AsType[*compat.Error](err); ok {
		return problem(e.Status, "%s", e.Message)
	}
	return problem(compat.StatusOf(err), "%v", err)
}

// refusal counts an error on its way to a client.
func (s *Server) refusal(err error) *Problem {
	p := asProblem(err)
	s.metrics.countRefusal(p.Status)
	return p
}

func (s *Server) refuse(w http.ResponseWriter, err error) {
	p := s.refusal(err)
	for name, values := range p.GetHeaders() {
		w.Header()[name] = values
	}
	writeJSON(w, p.Status, problemType, p)
}

func writeJSON(w http.ResponseWriter, status int, mediaType string, value any) {
	w.Header().Set("Content-Type", mediaType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(value) // only a client that has gone can make this fail
}

// humaProblem gives huma's own refusals, which are of parameters, the same form as ours.
func humaProblem(status int, message string, causes ...error) huma.StatusError {
	if status != http.StatusUnprocessableEntity {
		return problem(status, "%s", message)
	}
	var faults []string
	for _, cause := range causes {
		faults = append(faults, fmt.Sprintf("%.200s", cause))
	}
	return problem(http.StatusBadRequest, "%s: send the parameters that /openapi.json describes", strings.Join(faults, "; "))
}
