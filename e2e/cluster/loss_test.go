package cluster

import (
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestARunWhoseWorkerDiedStartsAgain(t *testing.T) {
	c := newCluster(t, "")
	doomed := c.work(t, machine(t, ""), 1)
	held := c.hold(t, call{}).underWay(t)
	c.work(t, machine(t, ""), 1)
	doomed.Kill()

	held.Until(t, "stderr", "starts again")
	held.underWay(t).release(t)
	assert.Len(t, c.records(t, "outcome"), 1)
}

func TestAWorkerThatWasGivenUpEndsItsAttempt(t *testing.T) {
	c := newCluster(t, "")
	stalled := c.work(t, machine(t, ""), 1)
	held := c.hold(t, call{}).underWay(t)
	c.work(t, machine(t, ""), 1)
	stalled.freeze(t)

	held.Until(t, "stderr", "starts again")
	held = held.underWay(t)
	require.Len(t, held.sleeper.Processes(), 2)
	require.NoError(t, stalled.Signal(syscall.SIGCONT))
	require.Eventually(t, func() bool { return len(held.sleeper.Processes()) == 1 }, rig.Patience, 100*time.Millisecond)
	held.release(t)
}

func TestNoWorker(t *testing.T) {
	c := newCluster(t, "")
	assert.Contains(t, c.unavailable(t, rig.Bash("true")), "start one with `sandbox worker")
	c.awaitGauges(t, map[string]int{natsUp: 1, workers: 0, queued: 0})
	doctor := c.dispatcher.CLI(t, "doctor", "--nats", c.nats.URL)
	assert.Equal(t, 1, doctor.ExitCode)
	assert.Contains(t, doctor.Stdout, "no worker is connected")

	only := c.work(t, machine(t, ""), 1)
	held := c.hold(t, call{}).underWay(t)
	only.Kill()
	assert.Contains(t, held.failure(t), "no worker is there")
}

func TestTheOnlyWorkerFallsSilent(t *testing.T) {
	c := newCluster(t, "")
	only := c.work(t, machine(t, ""), 1)
	only.freeze(t)
	assert.Contains(t, c.unavailable(t, rig.Bash("true")), "no worker is there")
	require.NoError(t, only.Signal(syscall.SIGCONT))
	c.resumes(t, rig.Bash("true"))
}

func TestNATSComesAndGoes(t *testing.T) {
	t.Parallel()
	c := &cluster{nats: rig.NewNATS(t), dispatcher: machine(t, "")}
	c.Server = c.dispatcher.Serve(t, "--nats", c.nats.URL)
	c.work(t, machine(t, ""), 1)
	isDown := func() {
		c.awaitGauges(t, map[string]int{natsUp: 0})
		for _, session := range []string{"", "s"} {
			assert.Contains(t, c.unavailable(t, call{rig.Bash("true"), session}), "there is no connection to NATS at "+c.nats.URL)
		}
	}
	isDown()
	doctor := c.dispatcher.CLI(t, "doctor", "--nats", c.nats.URL)
	assert.Equal(t, 1, doctor.ExitCode)
	assert.Contains(t, doctor.Stdout, "no connection to NATS")
	c.nats.Start(t)
	c.resumes(t, rig.Bash("true"))

	for _, losesDisk := range []bool{false, true} {
		held := c.hold(t, call{}).underWay(t)
		c.nats.Kill()
		isDown()
		if losesDisk {
			require.NoError(t, os.RemoveAll(c.nats.Store))
		}
		c.nats.Start(t)
		held.release(t)
		c.resumes(t, rig.Bash("true"))
		c.stdout(t, call{rig.Bash("true"), "s"})
	}
}

func TestADeadDispatchersRunsEnd(t *testing.T) {
	c := newCluster(t, "")
	c.work(t, machine(t, ""), 1)
	held := c.hold(t, call{}).underWay(t)
	waiting := c.hold(t, call{})
	c.awaitGauges(t, map[string]int{queued: 1})
	require.NoError(t, c.Signal(syscall.SIGKILL))
	require.Error(t, c.Wait())
	rig.Vanishes(t, "a dead dispatcher's run", held.sleeper.Processes)

	token := c.Token
	c.Server = c.dispatcher.Serve(t, "--nats", c.nats.URL)
	c.Token = token
	assert.Equal(t, "1\n", c.stdout(t, rig.Bash("echo 1")))
	c.awaitGauges(t, map[string]int{busy: 0, queued: 0})
	assert.Empty(t, waiting.sleeper.Processes())
}

func TestAThousandRunsThroughFailures(t *testing.T) {
	const runs, callers = 1000, 16
	c := newCluster(t, "")
	var crew []worker
	for range 3 {
		crew = append(crew, c.work(t, machine(t, ""), 4))
	}

	results, errs := make([]rig.Result, runs), make([]error, runs)
	var sent atomic.Int64
	var crowd sync.WaitGroup
	for range callers {
		crowd.Go(func() {
			for i := sent.Add(1) - 1; i < runs; i = sent.Add(1) - 1 {
				if results[i], errs[i] = c.Run(t.Context(), rig.Bash(fmt.Sprint("echo ", i)).Within(300)); errs[i] != nil {
					time.Sleep(time.Second) // or one caller would spend all the runs on one outage
				}
			}
		})
	}
	t.Cleanup(crowd.Wait)
	for step := range 5 {
		require.Eventually(t, func() bool { return sent.Load() > int64(100+step*150) }, 4*rig.Patience, 5*time.Millisecond)
		if step == 2 {
			c.nats.Kill()
			c.nats.Start(t)
			continue
		}
		victim := &crew[step%len(crew)]
		victim.Kill()
		*victim = c.work(t, victim.machine, 4)
	}
	crowd.Wait()

	outcomes := map[string][]string{}
	for _, record := range c.records(t, "outcome") {
		outcomes[record.RunID] = append(outcomes[record.RunID], record.Outcome)
	}
	decisions := c.records(t, "decision")
	assert.Len(t, decisions, runs)
	assert.Len(t, outcomes, runs)
	recordedOK := 0
	for _, decision := range decisions {
		require.Len(t, outcomes[decision.RunID], 1)
		if outcomes[decision.RunID][0] == "ok" {
			recordedOK++
		}
	}
	succeeded := map[string]bool{}
	for i, result := range results {
		if errs[i] != nil {
			require.ErrorAs(t, errs[i], new(rig.RefusalError))
			assert.Regexp(t, "NATS|worker", errs[i].Error())
			t.Log(errs[i])
			continue
		}
		rig.RequireStatus(t, "ok", result)
		assert.Equal(t, fmt.Sprintln(i), result.Stdout)
		assert.Equal(t, []string{"ok"}, outcomes[result.ID])
		succeeded[result.ID] = true
	}
	t.Logf("%d of %d runs succeeded", len(succeeded), runs)
	assert.Len(t, succeeded, recordedOK)
	assert.Greater(t, len(succeeded), runs*3/4)
	c.awaitGauges(t, map[string]int{busy: 0, queued: 0})
}
