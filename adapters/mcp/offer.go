package mcp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	// listPatience is how long a list of tools waits to learn the languages. Past it, clients are told to list again.
	listPatience = 2 * time.Second
	surveyTime   = time.Minute
	// unsurveyed is the part of request.schema.json that an offer replaces.
	unsurveyed = `"description": "sandbox_status lists those that can run."`
)

// offer is the request schema that names the languages which can run here.
type offer struct {
	overview func(context.Context) (core.Overview, error)

	mu sync.Mutex
	// schema is from the last survey, and listed is what clients were last given.
	schema, listed []byte
	// surveying is closed at the end of the survey that is under way, if one is.
	surveying chan struct{}
}

// LanguagesChanged tells clients to list the tools again, if those would now offer other languages.
func (s *Server) LanguagesChanged(ctx context.Context) {
	<-s.survey(ctx) // one that is under way may have begun before the change
	<-s.survey(ctx)
	s.announce()
}

func (s *Server) announce() {
	s.offer.mu.Lock()
	outdated := !bytes.Equal(s.offer.schema, s.offer.listed)
	s.offer.mu.Unlock()
	if outdated {
		s.addTools() // adding a tool is how the SDK is made to notify
	}
}

// survey brings the offer up to date in the background. Callers share one survey at a time.
func (s *Server) survey(ctx context.Context) <-chan struct{} {
	s.offer.mu.Lock()
	defer s.offer.mu.Unlock()
	if s.offer.surveying == nil {
		s.offer.surveying = make(chan struct{})
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), surveyTime)
			defer cancel()
			overview, _ := s.offer.overview(ctx) // without one nothing can run, and sandbox_status says why
			s.offer.mu.Lock()
			defer s.offer.mu.Unlock()
			close(s.offer.surveying)
			s.offer.schema, s.offer.surveying = schemaFor(overview), nil
		}()
	}
	return s.offer.surveying
}

// offerLanguages puts the offer in each list of tools.
func (s *Server) offerLanguages(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
			schema := s.currentSchema(ctx)
			for i, tool := range list.Tools {
				if written, _ := tool.InputSchema.(json.RawMessage); bytes.Equal(written, requestSchema) {
					list.Tools[i] = new(*tool)
					list.Tools[i].InputSchema = json.RawMessage(schema)
				}
			}
		}
		return result, err
	}
}

func (s *Server) currentSchema(ctx context.Context) []byte {
	surveyed := s.survey(ctx)
	select {
	case <-surveyed:
	case <-time.After(listPatience):
		defer func() { go func() { <-surveyed; s.announce() }() }()
	}
	s.offer.mu.Lock()
	defer s.offer.mu.Unlock()
	if s.offer.listed = s.offer.schema; s.offer.listed == nil {
		return requestSchema
	}
	return s.offer.listed
}

// schemaFor gives the languages as examples. As an enum, they would have a validating client refuse "py" and "Python".
func schemaFor(overview core.Overview) []byte {
	usable := slices.DeleteFunc(slices.Clone(overview.Languages), func(l core.LanguageStatus) bool { return l.Problem != "" })
	field := `"description": "None can run here now. sandbox_status says why, and how to mend it."`
	if len(usable) > 0 && overview.Backend.Problem == "" {
		var names []string
		for _, language := range usable {
			names = append(names, language.Name)
		}
		description := "One of those that can run here: " + strings.Join(names, ", ") + ". Their usual short names work too."
		field = fmt.Sprintf(`"description": %s, "examples": %s`, encode(description), encode(names))
	}
	return bytes.Replace(requestSchema, []byte(unsurveyed), []byte(field), 1)
}
