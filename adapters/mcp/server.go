// Package mcp serves a [core.Service] as Model Context Protocol tools.
package mcp

import (
	"context"
	"log/slog"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

// Options configure a [Server].
type Options struct {
	// Version is what clients are told.
	Version string
	// Logger must not write to stdout, which carries the protocol. Nil means no log.
	Logger *slog.Logger
	// Files is for a client on this machine. With nil, nothing is saved.
	Files FileSaver
	// OutputFolder opens the folder that one run's files are streamed to, in place of Files. It gives nil if the user has
	// named none.
	OutputFolder func() (*core.FolderSink, error)
	// MayApprove says whether a call's client may ask its own user for an approval. With nil, none may.
	MayApprove func(context.Context) bool
	// MayApply says whether a call's client may apply changes. With nil, apply_changes is not offered.
	MayApply func(context.Context) bool
	// Overview finds the languages that the tools list, on behalf of no caller. With nil, the service's is used.
	Overview func(context.Context) (core.Overview, error)
}

// FileSaver keeps a run's files where the user can open them, and gives their folder.
type FileSaver interface {
	Save(runID string, files []core.File) (folder string, err error)
}

// Server answers calls concurrently. It asks nothing of its service until its tools are listed or called.
type Server struct {
	service      core.Service
	logger       *slog.Logger
	files        FileSaver
	outputFolder func() (*core.FolderSink, error)
	mayApprove   func(context.Context) bool
	mayApply     func(context.Context) bool
	protocol     *sdk.Server
	languages    languageSchema
	arrivals     *arrivals
}

const instructions = "Runs code in an isolated, throw-away box. Use run_code to calculate, to process data or files, to draw plots " +
	"and to test code, rather than working the answer out by hand. To run a shell command on a shared project, such as its tests or a formatter, " +
	`send "language": "bash", "mounts": [{"from": PROJECT, "mode": "edit"}], "workdir": PROJECT and a session. ` +
	"It works on a copy, and the project changes only when the changes are applied."

// New makes a server with all of its tools. Give it a client of package runs, so that calls are queued and keep their order.
func New(service core.Service, o Options) *Server {
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	s := &Server{service: service, logger: o.Logger, files: o.Files, outputFolder: o.OutputFolder, mayApprove: o.MayApprove, mayApply: o.MayApply, arrivals: newArrivals()}
	if s.languages.overview = o.Overview; o.Overview == nil {
		s.languages.overview = service.Overview
	}
	s.protocol = sdk.NewServer(&sdk.Implementation{Name: "sandbox", Version: o.Version}, &sdk.ServerOptions{
		Instructions: instructions,
		Logger:       o.Logger,
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{ListChanged: true}},
	})
	s.protocol.AddReceivingMiddleware(s.listLanguages)
	s.addTools()
	return s
}
