package system

import (
	"context"

	"sandbox/core/cluster"
)

// UseWorkers makes the engine run code on workers instead of this machine. Call it before the first run.
func (s *System) UseWorkers(address cluster.Address) (err error) {
	conn, err := cluster.Connect(address, s.options.Notify)
	if err != nil {
		return err
	}
	s.disconnect = func() { conn.Close() }
	s.Workers, err = cluster.NewDispatcher(conn, s.sessionLimits)
	s.Engine.Executor = s.Workers
	return err
}

// Work makes this process a worker. It takes jobs until ctx ends, and then finishes the ones in progress.
func (s *System) Work(ctx context.Context, address cluster.Address, slots int) error {
	name, lock, err := cluster.ClaimName(s.path("workers"))
	if err != nil {
		return err
	}
	defer lock.Close()
	conn, err := cluster.Connect(address, s.options.Notify)
	if err != nil {
		return err
	}
	defer conn.Close()
	worker := cluster.Worker{Connection: conn, Name: name, Slots: slots, Settings: s.Config, Languages: s.Plugins, Executor: s.runner, Notice: s.options.Notify}
	return worker.Serve(ctx)
}
