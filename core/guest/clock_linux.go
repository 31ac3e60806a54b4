package guest

import (
	"cmp"
	"os"

	"sandbox/core/guest/wire"
	"sandbox/core/internal/runclock"
)

// startClock times the next step. The box's other processes are stopped, so all that is used from now on is that step's.
func (g *guest) startClock(limits wire.Clock) error {
	g.sending.Lock()
	defer g.sending.Unlock()
	var clock *runclock.Clock
	clock = runclock.Start(cmp.Or(g.firstPID, os.Getpid()), runclock.Times{CPU: limits.CPU, Elapsed: limits.Elapsed}, limits.CPUs, func(counted runclock.Times) {
		g.sending.Lock()
		defer g.sending.Unlock()
		if g.clock == clock { // otherwise the exit has been sent
			_, _ = g.stream.Write(wire.AppendJSON(nil, wire.KindTimeUp, wire.TimeUp{OfCPU: counted.CPU > limits.CPU}))
		}
	})
	g.clock = clock
	return nil
}

// stopClock adds the clock's count to an exit, if the step had a clock. The caller holds g.sending.
func (g *guest) stopClock(exit *wire.Exit) {
	if g.clock == nil {
		return
	}
	counted := g.clock.Stop(g.reapedCPU)
	g.clock, exit.CPU, exit.Elapsed = nil, counted.CPU, counted.Elapsed
}
