package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const jsonType = "application/json"

// Parameters that operations share.
type (
	noInput struct{}
	byID    struct {
		ID string `path:"id"`
	}
	byName struct {
		Name string `path:"name"`
	}
)

// router registers operations, each behind the check of its roles.
type router struct {
	server *Server
	api    huma.API
}

// operation is a route with what the OpenAPI document says of it.
type operation struct {
	huma.Operation
	schemas huma.Registry
	// streamsBody is true if the body is not kept in memory, so that it is charged the same whatever its length.
	streamsBody bool
}

// op describes a route, such as "GET /api/runs". One of the roles is needed, or with none any token.
func (r router) op(route, id, summary string, roles ...core.Role) *operation {
	method, path, _ := strings.Cut(route, " ")
	o := &operation{schemas: r.api.OpenAPI().Components.Schemas, Operation: huma.Operation{
		Method: method, Path: path, OperationID: id, Summary: summary, Responses: map[string]*huma.Response{},
		Security: []map[string][]string{{"token": {}}},
		Parameters: []*huma.Param{{
			Name: userHeader, In: "header", Description: "The end user for whom an app calls",
			Schema: &huma.Schema{Type: huma.TypeString, MaxLength: new(maxUser)},
		}},
	}}
	if len(roles) > 0 {
		o.Security = nil
	}
	for _, role := range roles {
		o.Security = append(o.Security, map[string][]string{"token": {string(role)}})
	}
	o.Middlewares = huma.Middlewares{func(ctx huma.Context, next func(huma.Context)) {
		request, w := humago.Unwrap(ctx)
		c, err := r.server.authorize(w, request, access{secret: compat.Bearer(request), roles: roles, streamsBody: o.streamsBody})
		if err != nil {
			r.server.refuse(w, err)
			return
		}
		defer r.server.release(c)
		// Handlers decode the body themselves, because huma would keep several copies of one that may be large.
		bodiless := request.WithContext(c.context())
		bodiless.Body = http.NoBody
		next(humago.NewContext(ctx.Operation(), bodiless, w))
	}}
	o.Responses["default"] = &huma.Response{Description: "An error", Content: o.content(problemType, Problem{})}
	return o
}

func (o *operation) content(mediaType string, example any) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: o.schemas.Schema(reflect.TypeOf(example), true, "")}}
}

// accepts documents the request's body.
func (o *operation) accepts(body any) *operation {
	o.RequestBody = &huma.RequestBody{Content: o.content(jsonType, body)}
	return o
}

// returns documents a response. A nil body is none, and a string is plain text.
func (o *operation) returns(status int, body any) *operation {
	response := &huma.Response{Description: http.StatusText(status)}
	switch body.(type) {
	case nil:
	case string:
		response.Content = o.content("text/plain", body)
	default:
		response.Content = o.content(jsonType, body)
	}
	o.Responses[strconv.Itoa(status)] = response
	if o.DefaultStatus == 0 {
		o.DefaultStatus = status
	}
	return o
}

// streams documents the events that a client gets if it accepts them. Beside JSON they are only described, because a
// generated client would give each result the type "JSON or string".
func (o *operation) streams(events string) *operation {
	if response := o.Responses["200"]; response.Content == nil {
		response.Content = map[string]*huma.MediaType{eventStreamType: {Schema: &huma.Schema{Type: huma.TypeString, Description: "Events: " + events}}}
	} else {
		o.Description = "With `Accept: " + eventStreamType + "`, the answer is a stream of these events: " + events + "."
	}
	return o
}

// handle registers a handler that writes its own response, unless it returns an error.
func handle[In any](r router, o *operation, handler func(*client, *In) error) {
	huma.Register(r.api, o.Operation, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(huma.Context) {
			c := clientOf(ctx)
			if err := handler(c, in); err != nil {
				r.server.refuse(c.w, c.Redact(err))
			}
		}}, nil
	})
}

// handleJSON registers a handler whose value is sent as JSON.
func handleJSON[In, Out any](r router, status int, o *operation, handler func(*client, *In) (Out, error)) {
	handle(r, o.returns(status, *new(Out)), func(c *client, in *In) error {
		value, err := handler(c, in)
		if err == nil {
			writeJSON(c.w, status, jsonType, value)
		}
		return err
	})
}
