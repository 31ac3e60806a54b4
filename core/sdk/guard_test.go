package sdk

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"
)

// stuckParser never answers.
type stuckParser struct{ Plugin }

func (stuckParser) Inspect(context.Context, *InspectRequest) (*Facts, error) { select {} }

func TestMain(m *testing.M) {
	guardedTime = 10 * time.Millisecond
	Guard(stuckParser{}, GuardOptions{}) // The guard runs a copy of this executable.
	os.Exit(m.Run())
}

func TestASlowParseIsNotBlamedOnNesting(t *testing.T) {
	facts, err := Guard(stuckParser{}, GuardOptions{}).Inspect(t.Context(), &InspectRequest{Language: "any"})
	problems := facts.GetSyntaxErrors()
	if err != nil || len(problems) != 1 || !strings.HasPrefix(problems[0].GetMessage(), "parsing took more than 10ms") {
		t.Errorf("got %v, %v", problems, err)
	}
}
