package sdk

import (
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

// MaxMessageBytes bounds a message in either direction. It leaves room for all of a request's files.
const MaxMessageBytes = 128 << 20

// WindowBytes fixes gRPC's flow control, which otherwise measures the link with two more messages for each call.
const WindowBytes = 4 << 20

// Handshake is what host and plugin must agree on before the first call.
var Handshake = plugin.HandshakeConfig{
	ProtocolVersion:  ProtocolVersion,
	MagicCookieKey:   "SANDBOX_PLUGIN",
	MagicCookieValue: "language",
}

// Serve answers the host's calls until the host ends. Call it from main.
func Serve(impl Plugin) {
	if os.Getenv(Handshake.MagicCookieKey) == Handshake.MagicCookieValue {
		go exitWithHost()
	}
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: Handshake,
		Plugins:         PluginSet(impl),
		Logger:          hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, grpc.MaxRecvMsgSize(MaxMessageBytes), grpc.NumStreamWorkers(2),
				grpc.StaticStreamWindowSize(WindowBytes), grpc.StaticConnWindowSize(WindowBytes))...)
		},
	})
}

// exitWithHost waits for the end of stdin, a pipe that only the host holds, so that it closes even on kill -9.
func exitWithHost() {
	_, _ = io.Copy(io.Discard, os.Stdin)
	if dir := os.Getenv(plugin.EnvUnixSocketDir); dir != "" {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if entry.Type() == os.ModeSocket {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
		_ = os.Remove(dir)
	}
	os.Exit(0)
}
