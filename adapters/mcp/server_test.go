package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

type fakeService struct {
	core.Service
	run        func(context.Context, core.Call) core.Result
	assessment core.Assessment
	overview   core.Overview
	sessions   []core.SessionInfo
	err        error
}

func (f fakeService) Run(ctx context.Context, call core.Call) (core.Result, error) {
	if f.err != nil {
		return core.Result{}, f.err
	}
	return f.run(ctx, call), nil
}

func (f fakeService) Check(context.Context, core.Call) (core.Assessment, error) {
	return f.assessment, f.err
}

func (f fakeService) Overview(context.Context) (core.Overview, error) { return f.overview, f.err }

func (f fakeService) Sessions(context.Context, core.Caller) ([]core.SessionInfo, error) {
	return f.sessions, f.err
}

func (f fakeService) CloseSession(context.Context, core.Caller, string) error { return f.err }

func connectOver(t *testing.T, transport sdk.Transport) *sdk.ClientSession {
	session, err := sdk.NewClient(&sdk.Implementation{Name: "tester"}, nil).Connect(t.Context(), transport, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	return session
}

func connect(t *testing.T, service core.Service) *sdk.ClientSession {
	return connectWith(t, service, Options{})
}

func connectWith(t *testing.T, service core.Service, options Options) *sdk.ClientSession {
	near, far := sdk.NewInMemoryTransports()
	_, err := New(service, options).protocol.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	return connectOver(t, near)
}

// answer is a result as a client sees it.
type answer struct {
	text, data string
	isError    bool
	images     []*sdk.ImageContent
}

func call(t *testing.T, session *sdk.ClientSession, tool string, arguments any) answer {
	result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments})
	require.NoError(t, err)
	data, err := json.Marshal(result.StructuredContent)
	require.NoError(t, err)
	whole, err := json.Marshal(result)
	require.NoError(t, err)
	require.Less(t, len(whole), 1_000_000)
	var images []*sdk.ImageContent
	for _, content := range result.Content[1:] {
		images = append(images, content.(*sdk.ImageContent))
	}
	text, ok := result.Content[0].(*sdk.TextContent)
	require.True(t, ok)
	return answer{text.Text, string(data), result.IsError, images}
}

func TestToolsAreListedWhenTheServiceFails(t *testing.T) {
	listed, err := connect(t, fakeService{err: errors.New("broken config")}).ListTools(t.Context(), nil)
	require.NoError(t, err)
	readOnly := map[string]bool{}
	for _, tool := range listed.Tools {
		readOnly[tool.Name] = tool.Annotations.ReadOnlyHint
	}
	assert.Equal(t, map[string]bool{"run_code": false, "check_code": true, "sandbox_status": true, "close_session": false}, readOnly)
}

type schema struct {
	Properties map[string]schema
	Items      *schema
}

func TestSchemaAndUsageMatchTheRequest(t *testing.T) {
	var compare func(reflect.Type, schema)
	compare = func(goType reflect.Type, described schema) {
		if goType.Kind() == reflect.Slice {
			require.NotNil(t, described.Items, "an array needs items")
			compare(goType.Elem(), *described.Items)
		} else if goType.Kind() == reflect.Struct {
			var names []string
			for field := range goType.Fields() {
				name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
				if name == "saved_at" || name == "bytes" {
					continue // only results have these
				}
				if name == "last_value" {
					continue // it is always on
				}
				if name == "compiler_options" {
					continue // it is for graders, and would cost a model tokens on every turn
				}
				if slices.Contains([]string{"cpu_time", "max_output", "cases", "compare", "tolerance"}, name) {
					continue // MCP refuses these
				}
				names = append(names, name)
				assert.Contains(t, requestUsage, name)
				compare(field.Type, described.Properties[name])
			}
			assert.ElementsMatch(t, names, slices.Collect(maps.Keys(described.Properties)))
		}
	}
	var root schema
	require.NoError(t, json.Unmarshal(requestSchemaJSON, &root))
	compare(reflect.TypeFor[core.Request](), root)
}

func TestRunPassesTheRequestOnAndAnswersInBothForms(t *testing.T) {
	request := core.Request{
		Language: "py", Code: "x", Stdin: "in", Args: []string{"a"}, Timeout: 1.5, Files: []core.File{{Path: "a", Content: "b"}},
	}
	result := core.Result{
		Status: core.StatusError, ExitCode: 3, DurationMS: 7, Stdout: "out\n", Stderr: "err", Message: "Try again.",
		Findings: []core.Finding{{Capability: "eval", Symbol: "exec", Line: 2, File: "a.py"}},
		Files:    []core.File{core.NewFile("b.txt", []byte("made"))},
		Outputs:  []core.Output{},
	}
	got := call(t, connect(t, fakeService{run: func(_ context.Context, received core.Call) core.Result {
		assert.NotNil(t, received.Ask)
		received.Ask = nil
		assert.True(t, received.LastValue)
		received.LastValue = false
		assert.Equal(t, core.Call{Request: request, Caller: core.Caller{Frontend: "mcp", Name: "tester"}, KeepFiles: true, Patience: patience}, received)
		return result
	}}), "run_code", request)
	want, err := json.Marshal(result)
	require.NoError(t, err)
	assert.JSONEq(t, string(want), got.data)
	assert.True(t, got.isError)
	assert.Equal(t, `status: error (exit code 3, 7 ms)
Try again.
finding: "exec" (eval), line 2 of "a.py"
--- stdout ---
out
--- stderr ---
err
--- file "b.txt" (utf-8) ---
made
`, got.text)
}

func TestCheckAndStatusAnswerInBothForms(t *testing.T) {
	session := connect(t, fakeService{
		assessment: core.Assessment{
			Verdict: core.Deny, Reasons: []string{"No eval."}, Warnings: []string{"Mind os."},
			SyntaxErrors: []core.SyntaxError{{Message: "stray bracket"}},
		},
		sessions: slices.Repeat([]core.SessionInfo{{SessionID: core.SessionID{Name: "sales"}}}, 5000),
		overview: core.Overview{
			Mode: core.CodeOnly, Backend: core.BackendStatus{Problem: "namespaces are off"},
			Languages: []core.LanguageStatus{{Name: "python", Version: "3.12"}, {Name: "bash", Problem: "install bash"}},
		},
	})
	for tool, facts := range map[string][]string{
		"check_code":     {"deny", "No eval.", "Mind os.", "stray bracket"},
		"sandbox_status": {"code_only", "namespaces are off", "3.12", "install bash", "sales"},
	} {
		got := call(t, session, tool, nil)
		assert.False(t, got.isError)
		assert.LessOrEqual(t, max(len(got.text), len(got.data)), maxResultSize)
		for _, fact := range facts {
			assert.Contains(t, got.text, fact)
			assert.Contains(t, got.data, fact)
		}
	}
}

func TestServiceErrorsAreResults(t *testing.T) {
	session := connect(t, fakeService{err: errors.New("no backend: install one")})
	for _, tool := range []string{"run_code", "check_code", "sandbox_status", "close_session"} {
		assert.Equal(t, answer{"no backend: install one", "null", true, nil}, call(t, session, tool, nil))
	}
}

func TestBadArgumentsNeverReachTheService(t *testing.T) {
	session := connect(t, fakeService{err: errors.New("broken config")})
	for arguments, want := range map[string]string{
		`{"mode":"permissive"}`:                    `unknown argument "mode": leave it out`,
		`{"files":[{"name":"a"}]}`:                 `unknown argument "name"`,
		`{"files":[{"path":"a","saved_at":"/a"}]}`: "send its content",
		`{"timeout":"5"}`:                          `"timeout" has a JSON string where a number belongs`,
		`{"args":[1]}`:                             "where a string belongs",
		`{"files":{"a":"b"}}`:                      "where an array belongs",
		`[]`:                                       "where an object belongs",
		`{"` + strings.Repeat("k", 1e5) + `":1}`:   "leave it out",
	} {
		got := call(t, session, "run_code", json.RawMessage(arguments))
		assert.True(t, got.isError)
		assert.Contains(t, got.text, want)
		assert.LessOrEqual(t, len(got.text), maxErrorSize)
	}
}

// blockingService signals when a run starts, and again when it has been cancelled.
func blockingService() (service fakeService, started, cancelled chan struct{}) {
	started, cancelled = make(chan struct{}, 8), make(chan struct{}, 8)
	return fakeService{run: func(ctx context.Context, _ core.Call) core.Result {
		started <- struct{}{}
		<-ctx.Done()
		cancelled <- struct{}{}
		return core.Result{Status: core.StatusCancelled}
	}}, started, cancelled
}

func TestCallsRunAtOnceAndCanBeCancelled(t *testing.T) {
	service, started, cancelled := blockingService()
	session := connect(t, service)
	ctx, cancel := context.WithCancel(t.Context())
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() {
			_, err := session.CallTool(ctx, &sdk.CallToolParams{Name: "run_code"})
			assert.ErrorIs(t, err, context.Canceled)
		})
		<-started
	}
	cancel()
	for range 4 {
		<-cancelled
	}
	calls.Wait()
	assert.False(t, call(t, session, "sandbox_status", nil).isError)
}
