package app

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"

	"github.com/urfave/cli/v2"

	httpapi "sandbox/adapters/http"
	"sandbox/core/cluster"
	"sandbox/core/system"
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
func useWorkers(c *cli.Context, sys *system.System) error {
	if c.String("nats") == "" {
		return nil
	}
	return sys.UseWorkers(natsAddress(c))
}

// remoteConcurrency is how many jobs the dispatcher hands to its workers at once, unless it is told how many they can take.
const remoteConcurrency = 64

// followWorkerSlots sends one more than the workers' slots. An end user who may have that many jobs at once can keep every
// worker busy, and shows in NATS's queue, but can't build a backlog there, where jobs are served in order and not fairly.
func followWorkerSlots(ctx context.Context, workers *cluster.Dispatcher) <-chan int {
	bounds := make(chan int)
	go func() {
		defer close(bounds)
		for ; ctx.Err() == nil; time.Sleep(time.Second) {
			status, _ := workers.Status(ctx) // no bound applies while no worker answers
			bound := min(len(status.Workers), 1)
			for _, worker := range status.Workers {
				bound += worker.Slots
			}
			bounds <- bound
		}
	}()
	return bounds
}

func workerGauges(workers *cluster.Dispatcher) []httpapi.Gauge {
	// One scrape reads all the gauges, and asks the workers once.
	var mu sync.Mutex
	var status cluster.Status
	var up float64
	var asked time.Time
	gauge := func(name, help string, value func() float64) httpapi.Gauge {
		return httpapi.Gauge{Name: name, Help: help, Value: func() float64 {
			mu.Lock()
			defer mu.Unlock()
			if time.Since(asked) > 100*time.Millisecond {
				var err error
				if status, err = workers.Status(context.Background()); err != nil {
					up = 0
				} else {
					up = 1
				}
				asked = time.Now()
			}
			return value()
		}}
	}
	total := func(of func(cluster.WorkerStatus) int) func() float64 {
		return func() (sum float64) {
			for _, worker := range status.Workers {
				sum += float64(of(worker))
			}
			return sum
		}
	}
	return []httpapi.Gauge{
		gauge("sandbox_nats_up", "Whether NATS and JetStream answer.", func() float64 { return up }),
		gauge("sandbox_nats_queue_depth", "Jobs that no worker has yet.", func() float64 { return float64(status.Queued) }),
		gauge("sandbox_workers", "Workers that answer.", func() float64 { return float64(len(status.Workers)) }),
		gauge("sandbox_worker_slots", "Jobs that the workers can run at once.", total(func(w cluster.WorkerStatus) int { return w.Slots })),
		gauge("sandbox_worker_slots_busy", "Jobs that the workers are running.", total(func(w cluster.WorkerStatus) int { return w.Busy })),
	}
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
		Before: noArguments,
		Action: func(c *cli.Context) error {
			if c.String("nats") == "" {
				return errors.New("a worker needs NATS: give --nats URL")
			}
			if c.Int("slots") < 1 {
				return errors.New("a worker with no slot could run nothing: give --slots 1 or more")
			}
			sys, err := p.open(c, longLived, multiUser)
			if err != nil {
				return err
			}
			sys.PrepareWhenIdle()
			return sys.Work(c.Context, natsAddress(c), c.Int("slots"))
		},
	}
}
