package main

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"time"
)

const (
	slotsOfWorker = 2
	pythonCall    = `{"language":"python","code":"print(1)"}`
	sleepingCall  = `{"language":"bash","code":"sleep 0.5; echo 1"}`
)

func clusterRows(program, scratch string) []row {
	onPath, _ := exec.LookPath("nats-server")
	broker := cmp.Or(onPath, "/usr/sbin/nats-server")
	noBroker := works(command{broker, "--version"}, "nats-server")
	with := func(workers int) *deployment {
		return &deployment{program: program, broker: broker, dir: filepath.Join(scratch, rand.Text()), workers: workers}
	}
	both := func(a, b *deployment) func() { return func() { a.stop(); b.stop() } }
	remote, local, four, one, loaded := with(1), with(0), with(4), with(1), with(2)
	const refill = 100 * time.Millisecond
	frontCPU := sync.OnceValues(loaded.dispatcherCPUPerRun)
	return []row{
		{
			name: "Python print(1) through a worker, compared with local", unit: "ms", samples: 101, target: growthAtMost(3), missing: noBroker, done: both(remote, local),
			ours: probe(remote.roundTrip).thenWait(refill), baseline: probe(local.roundTrip).thenWait(refill),
		},
		{
			name: "Runs that sleep on 4 workers, compared with 1", unit: "runs/s", samples: 3, target: timesAtLeast(3.6), missing: noBroker, done: both(four, one),
			ours: four.sleepingRate, baseline: one.sleepingRate,
		},
		{name: "Dispatcher: CPU for each run", unit: "ms", samples: 1, target: noTarget(), missing: noBroker, done: loaded.stop, ours: frontCPU},
		{
			name: "Dispatcher: the rate that uses a whole core", unit: "runs/s", samples: 1, target: noTarget(), missing: noBroker, done: loaded.stop,
			ours: func() (float64, error) { ms, err := frontCPU(); return 1000 / ms, err },
		},
	}
}

// deployment is sandbox serve, with NATS and workers unless it has none. It starts at the first call.
type deployment struct {
	program, broker, dir string
	workers              int

	// processes has the dispatcher last.
	processes []*exec.Cmd
	url       string
}

func (d *deployment) start() error {
	var nats []string
	if d.workers > 0 {
		address, err := d.launch(`client connections on (\S+)(?s:.*)is ready`, command{d.broker, "-js", "-sd", d.dir, "-a", "127.0.0.1", "-p", "-1"})
		if err != nil {
			return err
		}
		nats = []string{"--nats", "nats://" + address}
	}
	launch := func(ready, name string, number int, flags ...string) (string, error) {
		home := filepath.Join(d.dir, fmt.Sprint(name, number))
		if err := configure(home, ""); err != nil {
			return "", err
		}
		return d.launch(ready, command{d.program, name, "--mode", "permissive", "--home", home}.with(nats...).with(flags...))
	}
	for i := range d.workers {
		if _, err := launch(`(takes) \d+ jobs`, "worker", i, "--slots", fmt.Sprint(slotsOfWorker)); err != nil {
			return err
		}
	}
	url, err := launch(`Listening on (\S+)\n`, "serve", 0, "--addr", "127.0.0.1:0")
	d.url = url + "/api/execute"
	return err
}

func (d *deployment) token() string { return filepath.Base(d.dir) }

// launch waits until the program has printed a match of ready, and gives its first group.
func (d *deployment) launch(ready string, c command) (string, error) {
	log, err := os.CreateTemp(filepath.Dir(d.dir), "log")
	if err != nil {
		return "", err
	}
	defer log.Close()
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), "SANDBOX_TOKEN="+d.token()), log, log
	if err := cmd.Start(); err != nil {
		return "", err
	}
	d.processes = append(d.processes, cmd)
	var said []byte
	for deadline := time.Now().Add(time.Minute); err == nil && time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		said, err = os.ReadFile(log.Name())
		if match := regexp.MustCompile(ready).FindSubmatch(said); match != nil {
			return string(match[1]), nil
		}
	}
	return "", errors.Join(err, fmt.Errorf("%s did not start: %s", c[0], said))
}

func (d *deployment) stop() {
	for ; len(d.processes) > 0; d.processes = d.processes[:len(d.processes)-1] {
		last := d.processes[len(d.processes)-1]
		_, _ = last.Process.Signal(syscall.SIGTERM), last.Wait()
	}
}

// call has each of the callers make that many calls, which must print 1, and gives the time that took.
func (d *deployment) call(body string, callers, each int) (time.Duration, error) {
	if d.url == "" {
		if err := d.start(); err != nil {
			return 0, err
		}
	}
	errs := make([]error, callers)
	start := time.Now()
	var crowd sync.WaitGroup
	for i := range callers {
		crowd.Go(func() {
			for n := 0; n < each && errs[i] == nil; n++ {
				status, err := post(d.url, d.token(), fmt.Sprint(i), body, `"stdout":"1\n"`)
				if errs[i] = err; status == http.StatusTooManyRequests {
					errs[i] = errors.New("the server had no room")
				}
			}
		})
	}
	crowd.Wait()
	return time.Since(start), errors.Join(errs...)
}

func (d *deployment) roundTrip() (float64, error) {
	took, err := d.call(pythonCall, 1, 1)
	return took.Seconds() * 1000, err
}

// sleepingRate has twice as many callers as slots, so that the queue is never empty before the end.
func (d *deployment) sleepingRate() (float64, error) {
	const each = 3
	callers := 2 * d.workers * slotsOfWorker
	took, err := d.call(sleepingCall, callers, each)
	return float64(callers*each) / took.Seconds(), err
}

// dispatcherCPUPerRun counts the dispatcher's plugins too, as they inspect each program.
func (d *deployment) dispatcherCPUPerRun() (float64, error) {
	callers := d.workers * slotsOfWorker
	var spent [2]float64
	const warmUp, each = 10, 100
	for i, calls := range []int{warmUp, each} {
		_, err := d.call(pythonCall, callers, calls)
		if err == nil {
			spent[i], err = treeCPUMilliseconds(d.processes[len(d.processes)-1].Process.Pid)
		}
		if err != nil {
			return 0, err
		}
	}
	return (spent[1] - spent[0]) / float64(callers*each), nil
}
