package mcp

import (
	"net/http"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Handler serves streamable HTTP. It keeps no state between requests, so the service gets each request's own context
// values, and no client can take over another's connection. Whoever mounts it checks the token and the Host header,
// bounds the body, and gives it a service that knows the caller.
func (s *Server) Handler() http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s.protocol }, &sdk.StreamableHTTPOptions{
		Stateless: true, PropagateRequestCancellation: true, DisableLocalhostProtection: true, MaxRequestBodyBytes: -1, Logger: s.logger,
	})
}
