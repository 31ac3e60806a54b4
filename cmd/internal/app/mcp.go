package app

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"sandbox/adapters/mcp"
	"sandbox/core"
	"sandbox/core/savedfiles"
)

func (p *program) mcpCommand() *cli.Command {
	return &cli.Command{
		Name:        "mcp",
		Usage:       "serve MCP on stdin and stdout",
		Description: "An MCP client starts this. Logs go to stderr.\n\nExample:\n  claude mcp add sandbox -- sandbox mcp",
		Before:      noArguments,
		Action: func(c *cli.Context) error {
			sys, err := p.open(c, longLived)
			if err != nil {
				return err
			}
			sys.Warm()
			sys.PrepareWhenIdle()
			recoverChanges(c, sys)
			always := func(context.Context) bool { return true }
			logger := slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelWarn}))
			files := &savedfiles.Store{Dir: filepath.Join(sys.Config.Home(), "files"), Limits: savedfiles.DefaultLimits()}
			go files.Sweep()
			server := mcp.New(sys.Service(), mcp.Options{
				Version: version, MayApprove: always, MayApply: always, Logger: logger, Files: files,
				OutputFolder: func() (*core.FolderSink, error) { return openOutputFolder(sys.Config) },
			})
			sys.WatchPlugins(c.Context, server.LanguagesChanged)
			return server.ServeStdio(c.Context)
		},
	}
}
