package mcp

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	// listTimeout is how long a list of tools waits to learn the languages. After that, clients are told to list again.
	listTimeout    = 2 * time.Second
	refreshTimeout = time.Minute
)

// languageSchema is the schema of a request's language field, which names the languages that can run here.
type languageSchema struct {
	overview func(context.Context) (core.Overview, error)

	mu sync.Mutex
	// latest is from the last refresh, and listed is what clients were last given.
	latest, listed *jsonschema.Schema
	// writable is true if the last refresh found a share to which changes can be applied.
	writable bool
	// refreshing is closed at the end of the refresh that is in progress, if there is one.
	refreshing chan struct{}
}

// LanguagesChanged tells clients to list the tools again, if those would now name other languages.
func (s *Server) LanguagesChanged(ctx context.Context) {
	<-s.languages.refresh(ctx) // one that is in progress may have begun before the change
	<-s.languages.refresh(ctx)
	s.notifyIfOutdated()
}

func (s *Server) notifyIfOutdated() {
	s.languages.mu.Lock()
	outdated := !reflect.DeepEqual(s.languages.latest, s.languages.listed)
	s.languages.mu.Unlock()
	if outdated {
		s.addTools() // adding a tool is how the SDK is made to notify
	}
}

// refresh updates the schema in the background. Concurrent callers wait for the same refresh.
func (l *languageSchema) refresh(ctx context.Context) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.refreshing == nil {
		l.refreshing = make(chan struct{})
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), refreshTimeout)
			defer cancel()
			overview, _ := l.overview(ctx) // without one nothing can run, and sandbox_status says why
			l.mu.Lock()
			defer l.mu.Unlock()
			close(l.refreshing)
			l.latest, l.refreshing = describeLanguages(overview), nil
			l.writable = slices.ContainsFunc(overview.Shares, func(share core.Share) bool { return share.Writable })
		}()
	}
	return l.refreshing
}

func (l *languageSchema) anyWritable() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writable
}

// listLanguages is middleware that puts the current languages in each list of tools, and leaves out a tool that can't work.
func (s *Server) listLanguages(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		list, ok := result.(*sdk.ListToolsResult)
		if !ok || err != nil {
			return result, err
		}
		language := s.currentLanguages(ctx)
		list.Tools = slices.DeleteFunc(list.Tools, func(tool *sdk.Tool) bool {
			return tool.Name == applyTool && (!s.mayApply(ctx) || !s.languages.anyWritable())
		})
		for i, tool := range list.Tools {
			if registered, _ := tool.InputSchema.(*jsonschema.Schema); registered == requestSchema() {
				schema := requestSchema().CloneSchemas()
				if tool.Annotations.ReadOnlyHint {
					withoutDescriptions(schema)
				}
				schema.Properties["language"] = cmp.Or(language, requestSchema().Properties["language"])
				list.Tools[i] = new(*tool)
				list.Tools[i].InputSchema = schema
			}
		}
		return list, nil
	}
}

// currentLanguages gives nil until the first refresh has ended.
func (s *Server) currentLanguages(ctx context.Context) *jsonschema.Schema {
	refreshed := s.languages.refresh(ctx)
	select {
	case <-refreshed:
	case <-time.After(listTimeout):
		defer func() { go func() { <-refreshed; s.notifyIfOutdated() }() }()
	}
	s.languages.mu.Lock()
	defer s.languages.mu.Unlock()
	s.languages.listed = s.languages.latest
	return s.languages.listed
}

// describeLanguages gives the languages as examples. With an enum, a validating client would refuse "py" and "Python".
func describeLanguages(overview core.Overview) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string", Description: "None can run here now. sandbox_status says why, and how to fix it."}
	var names []string
	for _, language := range overview.Languages {
		if language.Problem == "" && overview.Backend.Problem == "" {
			names, schema.Examples = append(names, language.Name), append(schema.Examples, language.Name)
		}
	}
	if len(names) > 0 {
		schema.Description = "One of those that can run here: " + strings.Join(names, ", ") + ". Their usual short names work too."
	}
	return schema
}
