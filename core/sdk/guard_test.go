package sdk

import (
	"context"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// faultyParser does what its request's language says. Each runaway ends by itself.
type faultyParser struct{ Plugin }

func (faultyParser) Inspect(_ context.Context, req *InspectRequest) (*Facts, error) {
	switch req.GetLanguage() {
	case "wait":
		time.Sleep(2 * guardedCPU)
	case "spin":
		for start := time.Now(); time.Since(start) < time.Minute; {
			runtime.Gosched()
		}
	case "allocate":
		kept := strings.Repeat("x", int(2*guardedBytes))
		time.Sleep(time.Minute)
		runtime.KeepAlive(kept)
	case "overflow":
		runtime.KeepAlive(recurse(1 << 30))
	case "panic":
		panic("on purpose")
	case "killed":
		self, _ := os.FindProcess(os.Getpid())
		_ = self.Kill()
		time.Sleep(time.Minute)
	}
	return &Facts{Imports: []string{"found"}}, nil
}

func recurse(depth int) int {
	if depth == 0 {
		return 0
	}
	return recurse(depth-1) + 1
}

func TestMain(m *testing.M) {
	guardedCPU, guardedBytes = time.Second, 200<<20
	Guard(faultyParser{}, GuardOptions{}) // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func TestSourceBeyondAParserIsUninspected(t *testing.T) {
	for _, c := range []struct {
		fault, reason string
		safeBytes     int
	}{
		{"spin", "parsing it needs more than 1s of CPU time", 0},
		{"allocate", "parsing it needs more than 200 MiB of memory", 0},
		{"overflow", TooComplex, 0},
		{"panic", parserCrashed, 0},
		{"panic", parserCrashed, 100},
	} {
		facts, err := Guard(faultyParser{}, GuardOptions{SafeBytes: c.safeBytes}).Inspect(t.Context(), &InspectRequest{Language: c.fault})
		if err != nil || facts.GetUninspected() != c.reason || len(facts.GetSyntaxErrors()) != 1 {
			t.Errorf("%s: got %v, %v", c.fault, facts, err)
		}
	}
}

func TestWaitingDoesNotCountAgainstTheSource(t *testing.T) {
	t.Parallel()
	facts, err := Guard(faultyParser{}, GuardOptions{}).Inspect(t.Context(), &InspectRequest{Language: "wait"})
	if err != nil || len(facts.GetImports()) != 1 {
		t.Errorf("got %v, %v", facts, err)
	}
}

func TestAKilledParserGivesNoFacts(t *testing.T) {
	_, err := Guard(faultyParser{}, GuardOptions{}).Inspect(t.Context(), &InspectRequest{Language: "killed"})
	if status.Code(err) != codes.ResourceExhausted {
		t.Errorf("got %v", err)
	}
}
