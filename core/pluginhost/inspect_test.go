//go:build unix

package pluginhost

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"sandbox/core"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

// scripted is a plugin's connection with the answers that a test needs, such as those of an older SDK.
type scripted struct {
	pluginpb.PluginClient
	inspect func(*sdk.InspectRequest) (*sdk.Facts, error)
}

func (s scripted) Inspect(_ context.Context, req *sdk.InspectRequest, _ ...grpc.CallOption) (*sdk.Facts, error) {
	return s.inspect(req)
}

func (s scripted) Plan(context.Context, *sdk.PlanRequest, ...grpc.CallOption) (*sdk.RunPlan, error) {
	facts, err := s.inspect(nil)
	return &sdk.RunPlan{Errors: facts.GetSyntaxErrors()}, err
}

func answering(inspect func(*sdk.InspectRequest) (*sdk.Facts, error)) *language {
	l := &language{
		plugin:      &plugin{process: &Process{PluginClient: scripted{inspect: inspect}, child: &child{}}},
		description: &core.Description{Extensions: []string{".a"}},
	}
	l.siblings = []*language{l}
	return l
}

func syntaxError(message string) *sdk.Facts {
	return &sdk.Facts{SyntaxErrors: []*sdk.SyntaxError{{Message: message, Line: 1, Column: 1}}}
}

func TestLoadIsBusyAndNeverAFact(t *testing.T) {
	for name, answer := range map[string]func(*sdk.InspectRequest) (*sdk.Facts, error){
		"no answer in time":  func(*sdk.InspectRequest) (*sdk.Facts, error) { return nil, status.Error(codes.DeadlineExceeded, "") },
		"short of resources": func(*sdk.InspectRequest) (*sdk.Facts, error) { return nil, status.Error(codes.ResourceExhausted, "") },
		"the first SDK's time-out": func(*sdk.InspectRequest) (*sdk.Facts, error) {
			return syntaxError("parsing took more than 15s; make the source smaller or less nested, or try again if the machine is busy"), nil
		},
	} {
		_, err := answering(answer).Inspect(t.Context(), core.Blob{}, nil)
		require.ErrorIs(t, err, core.ErrBusy, name)
		_, err = answering(answer).Plan(t.Context(), core.Blob{}, nil, 0)
		require.ErrorIs(t, err, core.ErrBusy, name)
	}
}

func TestTheFirstSDKsOverflowIsUninspected(t *testing.T) {
	facts, err := answering(func(*sdk.InspectRequest) (*sdk.Facts, error) { return syntaxError(sdk.TooComplex), nil }).Inspect(t.Context(), core.Blob{}, nil)
	require.NoError(t, err)
	assert.Equal(t, core.Facts{Uninspected: []core.Uninspected{{Reason: sdk.TooComplex}}}, facts)
}

func TestLargeSourcesTakeTurns(t *testing.T) {
	var running, started atomic.Int32
	release := make(chan struct{})
	l := answering(func(req *sdk.InspectRequest) (*sdk.Facts, error) {
		if len(req.GetSource().GetContent()) > 0 {
			assert.LessOrEqual(t, int(running.Add(1)), cap(largeParsers))
			started.Add(1)
			<-release
			running.Add(-1)
		}
		return &sdk.Facts{}, nil
	})
	var calls sync.WaitGroup
	for range 16 {
		calls.Go(func() {
			_, err := l.Inspect(t.Context(), core.Blob{Data: make([]byte, core.MaxCodeSize)}, nil)
			assert.NoError(t, err)
		})
	}
	require.Eventually(t, func() bool { return int(started.Load()) >= cap(largeParsers) }, time.Minute, 10*time.Millisecond)
	_, err := l.Inspect(t.Context(), core.Blob{}, nil)
	require.NoError(t, err, "a small source does not wait")
	close(release)
	calls.Wait()
}

// outOfDate has a parser that reads nothing but sources that say "plain".
func outOfDate() *language {
	return answering(func(req *sdk.InspectRequest) (*sdk.Facts, error) {
		if len(req.GetParsed()) > 0 || string(req.GetSource().GetContent()) == "plain" {
			return &sdk.Facts{Imports: strings.Fields(string(req.GetParsed()))}, nil
		}
		facts := syntaxError("ours")
		facts.Imports = []string{"partial"}
		return sdk.WithParser(facts, &sdk.Parser{Program: &sdk.File{Path: "parse.a"}, Conclusive: true}), nil
	})
}

func TestEachAnswerOfAToolchain(t *testing.T) {
	inspect := func(result core.ParserResult, source string, files ...core.Blob) (core.Facts, error) {
		return outOfDate().InspectWithFallback(t.Context(), core.Blob{Data: []byte(source)}, files,
			func(context.Context, core.Language, core.Blob, []byte) (core.ParserResult, error) { return result, nil })
	}
	accepted, rejected := core.ParserResult{Output: []byte("complete")}, core.ParserResult{ExitCode: 65, Output: []byte("2:3: theirs\n")}

	facts, err := inspect(accepted, "")
	require.NoError(t, err)
	assert.Equal(t, core.Facts{Imports: []string{"complete"}}, facts)

	facts, err = inspect(rejected, "")
	require.NoError(t, err)
	assert.Equal(t, core.Facts{Imports: []string{"partial"}, SyntaxErrors: []core.SyntaxError{{Message: "theirs", Line: 2, Column: 3}}, SyntaxConfirmed: true}, facts)

	facts, err = inspect(rejected, "plain", core.Blob{Path: "b.a"})
	require.NoError(t, err)
	assert.Len(t, facts.SyntaxErrors, 1)
	assert.False(t, facts.SyntaxConfirmed, "the main source still runs")

	for _, unreadable := range []core.ParserResult{{}, {OverLimit: true}, {ExitCode: 1, Output: accepted.Output}, {ExitCode: 65}} {
		facts, err = inspect(unreadable, "")
		require.NoError(t, err)
		assert.Len(t, facts.Uninspected, 1, unreadable)
		assert.Empty(t, facts.SyntaxErrors, unreadable)
		assert.Equal(t, []string{"partial"}, facts.Imports, unreadable)
	}

	_, err = inspect(core.ParserResult{ExitCode: 75}, "")
	require.ErrorIs(t, err, core.ErrBusy)
	_, err = inspect(core.ParserResult{ExitCode: 75}, "plain")
	require.NoError(t, err, "the toolchain is not asked about source that the plugin reads")

	var files []core.Blob
	for i := range maxFallbacks {
		files = append(files, core.Blob{Path: fmt.Sprint(i, ".a")})
	}
	facts, err = inspect(accepted, "", files...)
	require.NoError(t, err)
	require.Len(t, facts.Uninspected, 1)
	assert.Equal(t, "7.a", facts.Uninspected[0].File)
}
