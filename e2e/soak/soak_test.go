package soak

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

var (
	runs = flag.Int("runs", 300, "how many runs to make")
	seed = flag.Uint64("seed", 1, "what decides the mix")
)

// killedPart matches the errors that a run may rightly get when its plugin or box is killed under it.
var killedPart = regexp.MustCompile(`box stopped answering|the plugin \S+ (crashed|did not start)|did not start in its box|can't make a box`)

// killedSandbox matches what the calls to an E2B sandbox get once its box has been killed.
var killedSandbox = regexp.MustCompile(`there is no session \S+: it was killed|was not found: create a new one`)

type soak struct {
	*rig.Account
	server *rig.Server
	mcp    rig.MCP
	pids   map[string]int // of the two servers
	shared string

	next, made, lost, forked, changeSets atomic.Int64
	// jobsDone counts, for each of the jobs, those that came through.
	jobsDone []atomic.Int64
}

func newSoak(t *testing.T) *soak {
	// Use root if possible, because only root's boxes have cgroups that could be left behind.
	user := rig.Ordinary()
	if os.Getuid() == 0 {
		user = rig.Root
	}
	s := &soak{Account: rig.NewAccount(t, user), pids: map[string]int{}, jobsDone: make([]atomic.Int64, len(jobs))}
	s.NeedNative(t)
	s.shared = filepath.Dir(s.Write(t, s.Dir+"/shared/kept", ""))
	s.Configure(t, fmt.Sprintf("writable_shares = [%q]\n%s", s.shared, config))
	s.Setenv("SANDBOX_BACKEND", "native")
	return s
}

func (s *soak) startServers(t *testing.T) {
	s.server, s.mcp = s.Serve(t, "--compat", "e2b"), s.MCP(t)
	for _, p := range s.Processes() {
		if len(p.Args) > 1 && (p.Args[1] == "serve" || p.Args[1] == "mcp") {
			s.pids[p.Args[1]] = p.PID
		}
	}
	require.Len(t, s.pids, 2)
}

func TestSoak(t *testing.T) {
	s := newSoak(t)
	s.useRaceDetector(t)
	s.startServers(t)
	for i, kind := range kinds {
		for _, overHTTP := range []bool{false, true} {
			s.try(t, kind.make("mark0"), "mark0", overHTTP, time.Duration(i)*time.Millisecond)
			time.Sleep(200 * time.Millisecond) // so that the pool has no cause to grow
		}
	}
	for i := range jobs {
		s.tryJob(t, i, "mark0")
	}
	s.closeSessions(t)
	time.Sleep(time.Second)
	before := s.count(t)

	s.churn(t, *runs/2)
	halfway := s.resident()
	s.churn(t, *runs)
	t.Logf("seed %d: %d runs, %d of them lost to a killed part; resident kB halfway %v, at the end %v", *seed, s.made.Load(), s.lost.Load(), halfway, s.resident())
	assert.Less(t, s.lost.Load(), int64(*runs/4), "too few runs came through to show anything")
	t.Logf("%d runs said that their box was forked", s.forked.Load())
	assert.Greater(t, s.forked.Load(), int64(*runs/20), "too few of the fifth that say so ran in a forked box")
	for i, job := range jobs {
		t.Logf("%s: %d came through", job.name, s.jobsDone[i].Load())
		assert.Greater(t, s.jobsDone[i].Load(), int64(*runs*job.percent/400), "too few of these came through: %s", job.name)
	}
	// A short soak ends while bounded stores are still filling. TestFinishedRunsLeaveNoMemoryBehind covers for it.
	for name, now := range s.resident() {
		if *runs >= 5000 {
			assert.Less(t, now, halfway[name]*5/4+10_000, "the memory of %s grows", name)
		}
	}

	s.closeSessions(t)
	// The pool takes up to a minute to shrink to one box of a kind.
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		// A client that was killed while it started a plugin has left a socket, which a later start removes.
		if len(s.TemporaryFiles()) > 0 {
			assert.NoError(c, s.Command(t.Context(), "run", "-l", "bash", "-c", "true").Run())
		}
		for what, now := range s.count(t) {
			assert.LessOrEqual(c, now, before[what], what)
		}
	}, 2*time.Minute, time.Second)
	t.Logf("before: %v\nafter:  %v", before, s.count(t))
	assert.Zero(t, s.CLI(t, "audit", "verify").ExitCode)
	s.checkRecords(t)
}

// useRaceDetector swaps in the build that make test provides.
func (s *soak) useRaceDetector(t *testing.T) {
	build := os.Getenv("SANDBOX_TEST_RACE_BUILD")
	if build == "" {
		return
	}
	program, err := os.ReadFile(build)
	require.NoError(t, err)
	require.NoError(t, os.Remove(s.Bin+"/sandbox"))
	require.NoError(t, os.WriteFile(s.Bin+"/sandbox", program, 0o755))
	s.Setenv("GORACE", "atexit_sleep_ms=0 log_path="+s.Home+"/race")
	t.Cleanup(func() {
		reports, _ := filepath.Glob(s.Home + "/race*")
		for _, report := range reports {
			text, _ := os.ReadFile(report)
			t.Errorf("%s", text)
		}
	})
}

// churn makes runs up to the given number, while parts are killed.
func (s *soak) churn(t *testing.T, until int) {
	ctx, stop := context.WithCancel(t.Context())
	var clients, killer sync.WaitGroup
	killer.Go(func() { s.kill(ctx, t, rand.New(rand.NewPCG(*seed, uint64(until)))) })
	for range 4 {
		clients.Go(func() {
			for n := s.next.Add(1); n <= int64(until) && !t.Failed(); n = s.next.Add(1) {
				s.made.Add(1)
				random, mark := rand.New(rand.NewPCG(*seed, uint64(n))), fmt.Sprintf("mark%d-%d", n, n%3)
				if job, ok := pickJob(random); ok {
					s.tryJob(t, job, mark)
					continue
				}
				s.try(t, pick(random, mark), mark, random.IntN(2) == 0, time.Duration(random.IntN(50))*time.Millisecond)
			}
		})
	}
	clients.Wait()
	s.next.Store(int64(until))
	stop()
	killer.Wait()
}

func (s *soak) try(t *testing.T, trial trial, mark string, overHTTP bool, timeout time.Duration) {
	if !trial.abandon {
		timeout = rig.CallLimit
	}
	ctx, cancel := context.WithTimeout(t.Context(), timeout)
	defer cancel()
	result, err := s.send(ctx, trial, overHTTP)
	switch {
	case trial.abandon && errors.Is(err, context.DeadlineExceeded):
	case err != nil && killedPart.MatchString(err.Error()), result.Status != "ok" && killedPart.MatchString(result.Message):
		s.lost.Add(1)
	case err != nil:
		t.Errorf("%q: %v", trial.Code, err)
	default:
		if strings.HasSuffix(result.Stdout, "forked: True\n") {
			s.forked.Add(1)
		}
		if fault := trial.check(mark, result); fault != "" {
			t.Error(fault)
		}
	}
}

func (s *soak) tryJob(t *testing.T, job int, mark string) {
	switch err := jobs[job].do(s, t.Context(), mark); {
	case err == nil:
		s.jobsDone[job].Add(1)
	case killedPart.MatchString(err.Error()), killedSandbox.MatchString(err.Error()):
		s.lost.Add(1)
	default:
		t.Errorf("%s %s: %v", jobs[job].name, mark, err)
	}
}

func (s *soak) send(ctx context.Context, trial trial, overHTTP bool) (result rig.Result, err error) {
	if !overHTTP {
		err = s.mcp.Call(ctx, "run_code", trial.arguments(), &result)
		return result, err
	}
	reply, err := s.server.Try(ctx, "POST /api/execute", trial.arguments())
	if err != nil {
		return result, err
	}
	if reply.Status != http.StatusOK {
		return result, errors.New(reply.Body)
	}
	err = json.Unmarshal([]byte(reply.Body), &result)
	return result, err
}

func (s *soak) closeSessions(t *testing.T) {
	for _, name := range []string{"0", "1", "2"} {
		// One that no run made is not there to close.
		_, _ = s.server.Try(t.Context(), "DELETE /api/sessions/"+name, nil)
		_ = s.mcp.Call(t.Context(), "close_session", map[string]string{"session": name}, new(any))
	}
	s.server.HTTP.CloseIdleConnections()
}
