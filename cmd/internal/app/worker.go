package app

import (
	"errors"
	"runtime"

	"github.com/urfave/cli/v2"

	"sandbox/cmd/internal/wiring"
	"sandbox/core/cluster"
)

func natsFlags(usage string) []cli.Flag {
	file := func(name, variable, usage string) cli.Flag {
		return &cli.StringFlag{Name: name, EnvVars: []string{variable}, Usage: usage, TakesFile: true}
	}
	return []cli.Flag{
		// The default is hidden, as a URL from the variable may hold a password.
		&cli.StringFlag{Name: "nats", EnvVars: []string{"SANDBOX_NATS"}, Usage: usage, DefaultText: "none"},
		file("nats-creds", "SANDBOX_NATS_CREDS", "sign in to NATS with the credentials in `FILE`"),
		file("nats-ca", "SANDBOX_NATS_CA", "trust NATS's certificate if the authority in `FILE` signed it"),
		file("nats-cert", "SANDBOX_NATS_CERT", "show NATS the certificate in `FILE`"),
		file("nats-key", "SANDBOX_NATS_KEY", "the key of --nats-cert is in `FILE`"),
	}
}

func natsAddress(c *cli.Context) cluster.Address {
	return cluster.Address{
		URL: c.String("nats"), Credentials: c.String("nats-creds"), CA: c.String("nats-ca"), Certificate: c.String("nats-cert"), Key: c.String("nats-key"),
	}
}

// useWorkers follows --nats, if it is given.
func useWorkers(c *cli.Context, system *wiring.System) error {
	if c.String("nats") == "" {
		return nil
	}
	return system.UseWorkers(natsAddress(c))
}

func (p *program) workerCommand() *cli.Command {
	return &cli.Command{
		Name:  "worker",
		Usage: "run the code that `sandbox serve --nats` admits",
		Description: `On SIGTERM it takes no more jobs, and ends once it has finished those that it has.

Example:
  sandbox worker --nats nats://10.0.0.5:4222 --slots 8`,
		Flags: append(natsFlags("take jobs from NATS at `URL`"),
			&cli.IntFlag{Name: "slots", EnvVars: []string{"SANDBOX_SLOTS"}, Value: 2 * runtime.NumCPU(), Usage: "run at most `N` jobs at once"}),
		Action: func(c *cli.Context) error {
			if c.String("nats") == "" {
				return errors.New("a worker needs NATS: give --nats URL")
			}
			if c.Int("slots") < 1 {
				return errors.New("a worker with no slot could run nothing: give --slots 1 or more")
			}
			system, err := p.open(c)
			if err != nil {
				return err
			}
			return system.Work(c.Context, natsAddress(c), c.Int("slots"))
		},
	}
}
