package app

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	cliadapter "sandbox/adapters/cli"
	httpapi "sandbox/adapters/http"
	"sandbox/adapters/http/console"
	"sandbox/adapters/mcp"
	"sandbox/core"
	"sandbox/core/system"
)

const minSecret = 16

func (p *program) serveCommand() *cli.Command {
	return &cli.Command{
		Name:  "serve",
		Usage: "serve the HTTP API, the web console and MCP",
		Description: `Every call needs a bearer token: $SANDBOX_TOKEN, the one that the first start prints, or one from sandbox token add.

Examples:
  sandbox serve
  sandbox serve --compat e2b,judge0
  sandbox serve --addr :8443 --allow-host sandbox.example.com --tls-cert cert.pem --tls-key key.pem`,
		Flags: append([]cli.Flag{
			&cli.StringFlag{Name: "addr", EnvVars: []string{"SANDBOX_ADDR"}, Value: "127.0.0.1:8080", Usage: "listen on `HOST:PORT`"},
			&cli.StringSliceFlag{Name: "allow-host", EnvVars: []string{"SANDBOX_ALLOW_HOST"}, Usage: "answer to the host `NAME`, beside localhost and IP addresses"},
			&cli.StringSliceFlag{Name: "allow-origin", EnvVars: []string{"SANDBOX_ALLOW_ORIGIN"}, Usage: "let pages of `ORIGIN` call, such as https://app.example.com"},
			&cli.StringFlag{Name: "tls-cert", EnvVars: []string{"SANDBOX_TLS_CERT"}, Usage: "serve HTTPS with the certificate in `FILE`", TakesFile: true},
			&cli.StringFlag{Name: "tls-key", EnvVars: []string{"SANDBOX_TLS_KEY"}, Usage: "the certificate's private key, in `FILE`", TakesFile: true},
			&cli.IntFlag{Name: "concurrency", EnvVars: []string{"SANDBOX_CONCURRENCY"}, Usage: "run `N` programs at once", DefaultText: "what memory allows, up to 8 for each CPU; 64 with --nats"},
			&cli.IntFlag{Name: "queue", EnvVars: []string{"SANDBOX_QUEUE"}, Value: 256, Usage: "let `N` more runs wait"},
			&cli.StringFlag{Name: "grace", EnvVars: []string{"SANDBOX_GRACE"}, Value: "30s", Usage: "at shutdown, let runs go on for `TIME`"},
			&cli.StringSliceFlag{Name: "compat", EnvVars: []string{"SANDBOX_COMPAT"}, Usage: "also serve the API of `SERVICE`: " + strings.Join(httpapi.CompatNames(), ", ")},
		}, natsFlags("run code on the workers of NATS at `URL`, in place of this machine")...),
		Action: p.serve,
	}
}

func (p *program) serve(c *cli.Context) error {
	if err := noArguments(c); err != nil {
		return err
	}
	sys, err := p.open(c, longLived, multiUser)
	if err != nil {
		return err
	}
	sys.Warm()
	if err := useWorkers(c, sys); err != nil {
		return err
	}
	sys.PrepareWhenIdle()
	options, err := serveOptions(c, sys)
	if err != nil {
		return err
	}
	server, err := httpapi.New(options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.String("addr"))
	if err != nil {
		return fmt.Errorf("can't listen (%w): give --addr a free HOST:PORT, such as 127.0.0.1:8081", err)
	}
	defer listener.Close()
	if err := announce(c, sys.Engine, options, listener.Addr().(*net.TCPAddr)); err != nil {
		return err
	}
	recoverChanges(c, sys)
	return server.Serve(c.Context, listener)
}

func serveOptions(c *cli.Context, sys *system.System) (httpapi.Options, error) {
	settings, err := sys.Config.Settings()
	if err != nil {
		return httpapi.Options{}, err
	}
	limits := system.RunLimits(settings.Limits.Memory)
	logger := slog.New(slog.NewTextHandler(c.App.ErrWriter, &slog.HandlerOptions{Level: slog.LevelError}))
	o := httpapi.Options{
		Version: version, Service: sys.Engine, Audit: auditReader(system.AuditLog(sys.Config)),
		Artifacts: sys.Store.Artifacts(), Tokens: sys.Store.Tokens(),
		AdminSecret: strings.TrimSpace(os.Getenv("SANDBOX_TOKEN")),
		Concurrency: limits.Slots, Reserve: limits.Reserve, QueueDepth: c.Int("queue"),
		Hosts: listFlag(c, "allow-host"), Origins: listFlag(c, "allow-origin"),
		Compat: listFlag(c, "compat"), Settings: sys.Config, Submissions: sys.Store.Submissions(),
		Console: console.Handler(), Log: log.New(c.App.ErrWriter, "sandbox: ", 0),
		MCP: func(service core.Service) http.Handler {
			options := mcp.Options{Version: version, Logger: logger, MayApprove: httpapi.MayApprove, Overview: sys.Engine.Overview}
			if sys.Workers == nil { // workers can't mount folders
				options.MayApply = httpapi.MayApply
			}
			server := mcp.New(service, options)
			sys.WatchPlugins(c.Context, server.LanguagesChanged)
			return server.Handler()
		},
	}
	if host, _, _ := net.SplitHostPort(c.String("addr")); host != "" && !strings.Contains(host, ":") {
		o.Hosts = append(o.Hosts, host)
	}
	if sys.Workers != nil {
		o.Concurrency, o.Gauges = remoteConcurrency, workerGauges(sys.Workers)
		o.PerUser = followWorkerSlots(c.Context, sys.Workers)
	}
	if c.IsSet("concurrency") {
		// A number that the user gave is never exceeded.
		o.Concurrency, o.Reserve = c.Int("concurrency"), 0
	}
	switch {
	case o.Concurrency < 1 || o.QueueDepth < 0:
		return o, errors.New("no run would fit: give --concurrency 1 or more, and --queue 0 or more")
	case o.AdminSecret != "" && len(o.AdminSecret) < minSecret:
		return o, fmt.Errorf("SANDBOX_TOKEN is short enough to guess: give it at least %d random characters, or unset it to have a token made", minSecret)
	}
	if o.Grace, err = core.ParseDuration(c.String("grace")); err != nil {
		return o, fmt.Errorf("--grace: %w", err)
	}
	if cert, key := c.String("tls-cert"), c.String("tls-key"); cert != "" || key != "" {
		pair, err := tls.LoadX509KeyPair(cert, key)
		if err != nil {
			return o, fmt.Errorf("can't load the certificate (%w): give --tls-cert and --tls-key a PEM file each", err)
		}
		o.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	}
	return o, nil
}

// listFlag takes a flag that is repeated, or that holds several values with commas between them.
func listFlag(c *cli.Context, name string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(c.StringSlice(name), " "), ",", " "))
}

// announce says where the server is. Without an admin token it makes one, whose secret is shown this once.
func announce(c *cli.Context, engine *core.Engine, o httpapi.Options, address *net.TCPAddr) error {
	link := "https://"
	if o.TLS == nil {
		link = "http://"
		if !address.IP.IsLoopback() {
			cliadapter.Say(c.App.ErrWriter, "warning: other machines can connect, and without TLS they send tokens and code in the clear: give --tls-cert and --tls-key, or put a TLS proxy in front")
		}
	}
	if address.IP.IsUnspecified() {
		address = &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: address.Port}
	}
	link += address.String()

	tokens, err := o.Tokens.List(c.Context)
	if err != nil {
		return err
	}
	admin := httpapi.Admin()
	listening := "Listening on " + link + "\n"
	switch {
	case o.AdminSecret != "":
		_, err = fmt.Fprintln(c.App.Writer, listening+"The admin token is $SANDBOX_TOKEN.")
	case slices.ContainsFunc(tokens, func(t core.Token) bool { return t.May(core.RoleAdmin) }):
		_, err = fmt.Fprintf(c.App.Writer, "%sFor a new console link, run `sandbox token revoke %s` and start again.\n", listening, admin.Name)
	default:
		err = issueToken(c, engine, admin, listening+"Console, with an admin token that is not shown again: "+link+"/#token=")
	}
	return err
}
