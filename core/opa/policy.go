// Package opa decides on admission by evaluating Rego.
package opa

import (
	"context"
	"fmt"
	"io/fs"
	"sync"

	"sandbox/core"
)

// Policy implements [core.Policy].
type Policy struct {
	code func() (*question, error)
}

// New takes rules laid out as the policies module's are. It compiles each question once, when it is first asked.
func New(rules fs.FS) *Policy {
	return &Policy{code: sync.OnceValues(func() (*question, error) { return compile(rules, "code") })}
}

// Warm compiles the code policy ahead of its first use, which is where a failure is reported.
func (p *Policy) Warm() { _, _ = p.code() }

// DecideCode implements [core.Policy]. The verdict that comes with an error is [core.Deny].
func (p *Policy) DecideCode(ctx context.Context, query core.CodeQuery) (core.Decision, error) {
	code, err := p.code()
	if err != nil {
		return core.Decision{Verdict: core.Deny}, fmt.Errorf("the code policy does not compile (%w): correct that rule", err)
	}
	// Rules count and search these, which fails on null.
	query.Undetected, query.SyntaxErrors = orEmpty(query.Undetected), orEmpty(query.SyntaxErrors)
	query.Imports, query.Findings, query.Packages = orEmpty(query.Imports), orEmpty(query.Findings), orEmpty(query.Packages)
	decision, err := code.decide(ctx, query)
	if err != nil {
		return core.Decision{Verdict: core.Deny}, fmt.Errorf("the code policy gave no decision: %w", err)
	}
	return decision, nil
}

func orEmpty[T any](list []T) []T {
	if list == nil {
		return []T{}
	}
	return list
}
