package e2b

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

const (
	// streamKeepAlive keeps proxies from closing a quiet stream.
	streamKeepAlive = 15 * time.Second
	// maxStreamedMessage bounds a message of a body that is not charged by its length.
	maxStreamedMessage = 4 * core.MiB
)

// A procedure is one method of envd, served with the Connect protocol.
type procedure struct {
	path        string
	handler     http.Handler
	streamsBody bool
}

type (
	requestKey struct{}
	empty      struct{}
)

func (p procedure) serve(r *compat.Request) error {
	if err := checkUser(userOf(r)); err != nil {
		return err
	}
	p.handler.ServeHTTP(r.Writer, r.WithContext(context.WithValue(r.Context(), requestKey{}, r)))
	return nil
}

// requestOf gives the request with the context of its call, which has the client's deadline.
func requestOf(ctx context.Context) *compat.Request {
	r := *ctx.Value(requestKey{}).(*compat.Request)
	r.Request = r.WithContext(ctx)
	return &r
}

func unary[In, Out any](path string, serve func(*compat.Request, *In) (Out, error)) procedure {
	return procedure{path: path, handler: connect.NewUnaryHandlerSimple(path, func(ctx context.Context, in *In) (*Out, error) {
		r := requestOf(ctx)
		out, err := serve(r, in)
		return &out, rpcError(r, err)
	}, rpcOptions())}
}

func serverStream[In, Out any](path string, serve func(*compat.Request, *In, *connect.ServerStream[Out]) error) procedure {
	return procedure{path: path, handler: connect.NewServerStreamHandlerSimple(path, func(ctx context.Context, in *In, out *connect.ServerStream[Out]) error {
		r := requestOf(ctx)
		out.ResponseHeader().Set("X-Accel-Buffering", "no")
		return rpcError(r, serve(r, in, out))
	}, rpcOptions())}
}

func clientStream[In any](path string, serve func(*compat.Request, *connect.ClientStream[In]) error) procedure {
	return procedure{path: path, streamsBody: true, handler: connect.NewClientStreamHandlerSimple(path, func(ctx context.Context, in *connect.ClientStream[In]) (*empty, error) {
		r := requestOf(ctx)
		return &empty{}, rpcError(r, serve(r, in))
	}, rpcOptions(), connect.WithReadMaxBytes(int(maxStreamedMessage)))}
}

// rpcOptions turn compression off, since a body is charged to the budget by its length on the wire.
func rpcOptions() connect.HandlerOption {
	return connect.WithHandlerOptions(
		connect.WithCodec(jsonCodec("json")), connect.WithCodec(jsonCodec("json; charset=utf-8")), connect.WithCompression("gzip", nil, nil))
}

// jsonCodec lets the messages be plain structs. The SDKs send nothing but JSON.
type jsonCodec string

func (c jsonCodec) Name() string                        { return string(c) }
func (jsonCodec) Marshal(message any) ([]byte, error)   { return json.Marshal(message) }
func (jsonCodec) Unmarshal(data []byte, into any) error { return compat.Decode(data, into) }

func rpcError(r *compat.Request, err error) error {
	switch _, coded := errors.AsType[*connect.Error](err); {
	case err == nil || coded:
		return err
	case r.Context().Err() != nil:
		return r.Context().Err()
	}
	failure := explain(r, err)
	if errors.Is(err, fs.ErrExist) {
		return connect.NewError(connect.CodeAlreadyExists, failure)
	}
	return connect.NewError(codeOf(failure.Status), failure)
}

// codeOf keeps "unavailable" for a sandbox that is not running, because the SDKs take it to mean that.
func codeOf(status int) connect.Code {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge:
		return connect.CodeInvalidArgument
	case http.StatusUnauthorized:
		return connect.CodeUnauthenticated
	case http.StatusForbidden:
		return connect.CodePermissionDenied
	case http.StatusNotFound:
		return connect.CodeNotFound
	case http.StatusConflict, http.StatusServiceUnavailable, http.StatusInsufficientStorage:
		return connect.CodeFailedPrecondition
	case http.StatusTooManyRequests:
		return connect.CodeResourceExhausted
	case http.StatusNotImplemented:
		return connect.CodeUnimplemented
	case http.StatusBadGateway:
		return connect.CodeUnavailable
	}
	return connect.CodeInternal
}

func refuseRPC(w http.ResponseWriter, r *http.Request, status int, message string) {
	// Only a client that has gone can make this fail.
	_ = connect.NewErrorWriter().Write(w, r, connect.NewError(codeOf(status), errors.New(message)))
}

// nextOrQuiet waits for a stream's next event, but no longer than until a keep-alive is due.
func nextOrQuiet[T any](ctx context.Context, next func(context.Context) (T, error)) (event T, quiet bool, err error) {
	wait, cancel := context.WithTimeout(ctx, streamKeepAlive)
	defer cancel()
	if event, err = next(wait); errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return event, true, nil
	}
	return event, false, err
}
