package wiring

import (
	"context"

	"sandbox/core/cluster"
)

// UseWorkers has the engine execute on workers, in place of this machine. The connection ends with the process.
func (s *System) UseWorkers(address cluster.Address) (err error) {
	conn, err := cluster.Connect(address, notice)
	if err != nil {
		return err
	}
	s.Workers, err = cluster.NewFront(conn, s.sessionLimits)
	s.Engine.Executor = s.Workers
	return err
}

// Work runs other machines' jobs here until ctx ends, and then finishes those that it has.
func (s *System) Work(ctx context.Context, address cluster.Address, slots int) error {
	name, held, err := cluster.ClaimName(s.path("workers"))
	if err != nil {
		return err
	}
	defer held.Close()
	conn, err := cluster.Connect(address, notice)
	if err != nil {
		return err
	}
	defer conn.Close()
	s.ShunWeakBackend()
	s.KeepWarm()
	worker := cluster.Worker{Connection: conn, Name: name, Slots: slots, Settings: s.Config, Languages: s.Plugins, Executor: s.runner, Notice: notice}
	return worker.Serve(ctx)
}
