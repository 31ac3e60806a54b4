// Package opa decides on admission by evaluating Rego.
package opa

import (
	"context"
	"encoding/json"
	"io/fs"

	"sandbox/core"
)

// The queries, each of which is a Rego package beneath sandbox.
const (
	codeQuery    = "code"
	toolQuery    = "tool"
	changesQuery = "changes"
)

// Policy implements [core.Policy]. The verdict that comes with an error is [core.Deny].
type Policy struct {
	builtIn map[string]*builtIn
	user    *Folder
}

// New takes rules laid out as the policies module's are. It compiles each query once, when it is first asked.
func New(rules fs.FS) *Policy {
	p := &Policy{builtIn: map[string]*builtIn{}}
	for _, name := range []string{codeQuery, toolQuery, changesQuery} {
		p.builtIn[name] = newBuiltIn(rules, name)
	}
	return p
}

// With returns a policy that also applies the user's rules. They are compiled and evaluated apart from the built-in ones,
// and the stricter verdict wins, so nothing in them can let more through.
func (p *Policy) With(user *Folder) *Policy { return &Policy{builtIn: p.builtIn, user: user} }

// Warm compiles the code policy ahead of its first use, which is where a failure is reported.
func (p *Policy) Warm() {
	_, _ = p.builtIn[codeQuery].compiled()
	if p.user != nil {
		_, _ = p.user.load()
	}
}

// DecideCode implements [core.Policy].
func (p *Policy) DecideCode(ctx context.Context, query core.CodeQuery) (core.Decision, error) {
	// Rules count and search these, which fails on null.
	query.Undetected, query.SyntaxErrors = orEmpty(query.Undetected), orEmpty(query.SyntaxErrors)
	query.Imports, query.Findings, query.Packages = orEmpty(query.Imports), orEmpty(query.Findings), orEmpty(query.Packages)
	query.Uninspected = orEmpty(query.Uninspected)
	query.Mounts, query.From = orEmpty(query.Mounts), orEmpty(query.From)
	if query.Env == nil {
		query.Env = map[string]string{}
	}
	return p.decide(ctx, codeQuery, forBuiltIn(query), query)
}

// forBuiltIn leaves out the facts that only a user's rules read. They differ from call to call, so they would defeat the
// decision cache, and the variables' values would stay in it.
func forBuiltIn(query core.CodeQuery) core.CodeQuery {
	names := map[string]string{}
	for name := range query.Env {
		names[name] = ""
	}
	query.Env, query.User, query.Session, query.From, query.Limits = names, "", "", []string{}, core.LimitFacts{}
	return query
}

// DecideTool implements [core.Policy].
func (p *Policy) DecideTool(ctx context.Context, query core.ToolQuery) (core.Decision, error) {
	return p.decide(ctx, toolQuery, query, query)
}

// DecideChanges implements [core.ChangePolicy].
func (p *Policy) DecideChanges(ctx context.Context, query core.ChangeQuery) (core.Decision, error) {
	return p.decide(ctx, changesQuery, query, query)
}

func (p *Policy) decide(ctx context.Context, name string, builtInFacts, facts any) (core.Decision, error) {
	denied := core.Decision{Verdict: core.Deny}
	input, err := json.Marshal(builtInFacts)
	if err != nil {
		return denied, err
	}
	if p.user != nil && p.user.last.Load() == nil {
		go p.user.load() //nolint:errcheck // A hook decides once, so both compile at once. The error is seen below.
	}
	decision, err := p.builtIn[name].decide(ctx, input)
	if err != nil {
		return denied, err
	}
	if p.user == nil {
		return decision, nil
	}
	if input, err = json.Marshal(facts); err != nil {
		return denied, err
	}
	violations, err := p.user.violations(ctx, name, input)
	if err != nil {
		return denied, err
	}
	return tighten(decision, violations), nil
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
