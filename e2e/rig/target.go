package rig

import (
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// Target is one way to get code run.
type Target struct {
	Backend  string
	User     User
	Frontend Frontend
}

// Frontend is one of sandbox's front ends.
type Frontend struct {
	// Name is also what the audit log calls it.
	Name    string
	Connect func(*testing.T, *Account) Client
}

// Client sends requests through a front end, from any number of goroutines.
type Client interface {
	// Run gives a [RefusalError] for a request that sandbox rejected. Cancelling ctx cancels as a user would.
	Run(ctx context.Context, request Request) (Result, error)
}

// RefusalError is what sandbox said in place of a result.
type RefusalError string

func (e RefusalError) Error() string { return string(e) }

// Targets cover each backend, each user and each front end. Every mix of them would take too long.
func Targets() []Target {
	targets := append(NativeTargets(), Target{"landlock", Ordinary(), CLI}, Target{"docker", Ordinary(), OverMCP}, Target{"native", Root, ThroughWorker})
	if WithForks {
		targets = append(targets, Target{"native", Root, InForks}, Target{"native", Ordinary(), InForks})
	}
	return targets
}

// NativeTargets cover each user and each front end.
func NativeTargets() []Target {
	return []Target{{"native", Root, CLI}, {"native", Ordinary(), OverMCP}}
}

// EachTarget runs test on every target, with a new account for each.
func EachTarget(t *testing.T, test func(*testing.T, *Sandbox)) { Each(t, Targets(), test) }

// Each is [EachTarget] for a test that needs only some targets.
func Each(t *testing.T, targets []Target, test func(*testing.T, *Sandbox)) {
	t.Parallel()
	for _, target := range targets {
		t.Run(target.Backend+"-"+target.User.Name+"-"+target.Frontend.Name, func(t *testing.T) {
			t.Parallel()
			test(t, NewSandbox(t, target))
		})
	}
}

// NewSandbox gives a target a new account.
func NewSandbox(t *testing.T, target Target) *Sandbox {
	t.Helper()
	account := NewAccount(t, target.User)
	account.Setenv("SANDBOX_BACKEND", target.Backend)
	if target.User.Name == newestUser {
		account.useNewest(t)
	}
	switch target.Backend {
	case "native":
		account.NeedNative(t)
	case "docker":
		account.UseDocker(t)
	case "landlock":
		Need(t, landlockVersion() >= 6, "Linux 6.12 or later with Landlock, for the landlock backend")
	}
	return &Sandbox{Account: account, Target: target, owner: t}
}

func landlockVersion() int {
	version, _, _ := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return int(version)
}

// NeedNative is [Need] for a kernel that lets the account's user make a native box.
func (a *Account) NeedNative(t *testing.T) {
	t.Helper()
	_, err := exec.LookPath("unshare")
	Need(t, err == nil && a.Exec(t, "", "unshare", "--map-root-user", "--mount", "true").ExitCode == 0,
		"Linux with user namespaces, for the native backend")
}

// Sandbox is a target with an account. It connects at the first request, so a test can set the account up before.
type Sandbox struct {
	*Account
	Target Target

	owner   *testing.T
	connect sync.Once
	client  Client
}

// Client gives the connection to the front end.
func (s *Sandbox) Client() Client {
	s.connect.Do(func() { s.client = s.Target.Frontend.Connect(s.owner, s.Account) })
	return s.client
}

func (s *Sandbox) try(t *testing.T, request Request) (Result, error) {
	ctx, cancel := context.WithTimeout(t.Context(), CallLimit)
	defer cancel()
	return s.Client().Run(ctx, request)
}

// RetryAdvice is in the error of a call whose packages or libraries are still being prepared.
const RetryAdvice = "retry the same call"

// Retry follows that advice, which on a busy machine any install may give.
func Retry[T any](tries int, call func() (T, error)) (T, error) {
	for range tries {
		if result, err := call(); err == nil || !strings.Contains(err.Error(), RetryAdvice) {
			return result, err
		}
	}
	return *new(T), errors.New("the install never ended")
}

// Run gives the result of a request, whatever its status.
func (s *Sandbox) Run(t *testing.T, request Request) Result {
	t.Helper()
	result, err := Retry(13, func() (Result, error) { return s.try(t, request) })
	require.NoError(t, err)
	if result.Status == "ok" {
		assert.Equal(t, s.Target.Backend, result.Backend)
	}
	return result
}

// Stdout runs a request that must succeed.
func (s *Sandbox) Stdout(t *testing.T, request Request) string {
	t.Helper()
	result := s.Run(t, request)
	RequireStatus(t, "ok", result)
	return result.Stdout
}

// RunAll runs requests, atOnce at a time.
func (s *Sandbox) RunAll(t *testing.T, atOnce int, requests []Request) []Result {
	t.Helper()
	s.Client()
	results, errs := make([]Result, len(requests)), make([]error, len(requests))
	var workers sync.WaitGroup
	for worker := range atOnce {
		workers.Go(func() {
			for i := worker; i < len(requests); i += atOnce {
				results[i], errs[i] = Retry(13, func() (Result, error) { return s.try(t, requests[i]) })
			}
		})
	}
	workers.Wait()
	require.NoError(t, errors.Join(errs...))
	return results
}

// Start begins a run that goes on until cancel is called or the test ends. Cancel waits for the client to return.
func (s *Sandbox) Start(t *testing.T, request Request) (cancel func()) {
	ctx, stop := context.WithCancel(t.Context())
	client := s.Client()
	var run sync.WaitGroup
	// What a client returns once cancelled is up to its front end, and tested with that.
	run.Go(func() { _, _ = client.Run(ctx, request) })
	t.Cleanup(run.Wait)
	return func() { stop(); run.Wait() }
}

// Refusal sends a request that must be rejected with a one-line error, and returns the line.
func (s *Sandbox) Refusal(t *testing.T, request Request) string {
	t.Helper()
	result, err := s.try(t, request)
	var refusal RefusalError
	require.ErrorAs(t, err, &refusal, "not refused: %.300v", result)
	assert.NotContains(t, refusal.Error(), "\n")
	assert.Less(t, len(refusal), 1000)
	return refusal.Error()
}

// RequireStatus ends the test, showing what the run said, unless it has the given status.
func RequireStatus(t *testing.T, want string, result Result) {
	t.Helper()
	require.Equal(t, want, result.Status, "exit code %d\nmessage: %s\nstdout: %.500s\nstderr: %.2000s",
		result.ExitCode, result.Message, result.Stdout, result.Stderr)
}
