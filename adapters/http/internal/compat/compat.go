// Package compat is what the adapters for other services' APIs are built on. An adapter translates requests and
// results. The server checks the token, the host and the origin, and keeps the budgets, as for its own routes.
package compat

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"sandbox/core"
	"sandbox/core/runs"
)

// Server is what an adapter is made from.
type Server struct {
	Runs        *runs.Manager
	Settings    core.SettingsSource
	Submissions core.Submissions
	Languages   *Catalog
	// Logf tells the operator of a failure that no caller sees.
	Logf func(format string, args ...any)
}

// API is another service's routes and conventions.
type API struct {
	// Routes are keyed by whole patterns of [http.ServeMux], so an API needs no prefix. Each needs the run role.
	Routes map[string]func(*Request) error
	// SessionRoutes are opened by an awake session's own credential instead of a token.
	SessionRoutes map[string]SessionRoute
	// Screen, if set, sees every request to the server before it is routed, and may refuse it.
	Screen func(*http.Request) error
	// Secret finds the token in a request.
	Secret func(*http.Request) string
	// NoBasic is true if HTTP Basic is no credential here, so that a browser must not prompt for it.
	NoBasic bool
	// Refusal gives the service's form of an error, from the status that sandbox's own routes would answer with.
	Refusal func(status int, message string) (int, any)
	// Patient has a request wait for its turn where another would get 429.
	Patient bool
	// Serve, if set, works in the background until ctx ends. The server waits for it when it stops.
	Serve func(ctx context.Context)
}

// SessionRoute is a route into one awake session. Its requests count against the budgets of the session's owner.
type SessionRoute struct {
	// Open checks the request's credential.
	Open  func(*http.Request) (*runs.Awake, error)
	Serve func(*Request) error
	// StreamsBody is true if the body is not kept in memory. It may then have any length, and take any time while it flows.
	StreamsBody bool
	// Refuse, if set, writes an error in place of [API.Refusal].
	Refuse func(w http.ResponseWriter, r *http.Request, status int, message string)
}

// BearerOrBasic finds a token in the Authorization header. With Basic, which a URL can carry, it is the password.
func BearerOrBasic(r *http.Request) string {
	if _, password, ok := r.BasicAuth(); ok {
		return password
	}
	return Bearer(r)
}

// Bearer finds a bearer token.
func Bearer(r *http.Request) string {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(secret)
}

// Budget is the server's account of the memory that a request takes.
type Budget interface {
	// Charge counts memory that the request takes beyond its body.
	Charge(size core.Size) error
	// Reserve is for a response that the client can ask for again, and Await for one that must not be lost.
	Reserve(size int) error
	Await(size int)
}

// Request is an authenticated request. Its body is charged to the budget as it is read.
type Request struct {
	*http.Request
	Client *runs.Client
	Writer http.ResponseWriter
	Budget Budget
	// Session is set for a [SessionRoute].
	Session *runs.Awake
}

// Decode reads a JSON body, whatever its Content-Type. Like the services themselves, it skips unknown fields.
func (r *Request) Decode(into any) error {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	return Decode(body, into)
}

// Decode is [Request.Decode] for a body that has been read.
func Decode(body []byte, into any) error {
	err := json.Unmarshal(body, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return core.Errorf(core.ErrBadRequest, "%.80s can't be a JSON %.40s: send it with the type that the API documents", mismatch.Field, mismatch.Value)
	}
	if err != nil {
		return core.Errorf(core.ErrBadRequest, "the body can't be used (%.200v): send one JSON object", err)
	}
	return nil
}

// Reply answers with JSON. It gives no error, so a handler can return it.
func (r *Request) Reply(status int, value any) error {
	r.Writer.Header().Set("Content-Type", "application/json")
	r.Writer.WriteHeader(status)
	_ = json.NewEncoder(r.Writer).Encode(value) // only a client that has gone can make this fail
	return nil
}

// DecodeBase64 takes what other languages' encoders write: lines of any length, with or without padding.
func DecodeBase64(text string) ([]byte, error) {
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "=\r\n"))
}

// OrNull gives nil for a zero value.
func OrNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
