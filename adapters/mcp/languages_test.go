package mcp

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// overviewService gives each overview that it is sent, once.
type overviewService struct {
	core.Service
	overviews chan core.Overview
}

func (s overviewService) Overview(context.Context) (core.Overview, error) { return <-s.overviews, nil }

func TestSchemasNameTheLanguagesThatCanRun(t *testing.T) {
	service, told := overviewService{overviews: make(chan core.Overview, 1)}, make(chan struct{}, 1)
	near, far := sdk.NewInMemoryTransports()
	_, err := New(service, Options{}).protocol.Connect(t.Context(), far, nil)
	require.NoError(t, err)
	session, err := sdk.NewClient(&sdk.Implementation{Name: "tester"}, &sdk.ClientOptions{
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { told <- struct{}{} },
	}).Connect(t.Context(), near, nil)
	require.NoError(t, err)
	defer session.Close()
	listed := func() (fields []string) {
		list, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		for _, tool := range list.Tools {
			if field := tool.InputSchema.(map[string]any)["properties"].(map[string]any)["language"]; field != nil {
				text, err := json.Marshal(field)
				require.NoError(t, err)
				fields = append(fields, string(text))
			}
		}
		require.Len(t, fields, 2)
		require.Equal(t, fields[0], fields[1])
		return fields
	}

	assert.NotContains(t, listed()[0], "examples", "the list must not wait for a slow overview")
	overview := core.Overview{Languages: []core.LanguageStatus{{Name: "here"}, {Name: "absent", Problem: "no toolchain"}}}
	service.overviews <- overview
	select {
	case <-told:
	case <-time.After(40 * time.Second):
		t.Fatal("the client was not told of the new languages")
	}

	service.overviews <- overview
	field := listed()[0]
	assert.Contains(t, field, `"examples":["here"]`)
	assert.NotRegexp(t, "absent|enum", field)

	overview.Backend.Problem = "no backend"
	service.overviews <- overview
	assert.Contains(t, listed()[0], "None can run")
}
