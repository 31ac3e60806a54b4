package opa

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
)

// These limit the decision cache of each query.
const (
	maxCached      = 256
	maxCachedInput = 4 << 10
)

// builtIn is a query of the built-in policy. Its rules can see nothing but their input, and most programs have the
// same few facts, so its decisions are cached.
type builtIn struct {
	name     string
	compiled func() (*query, error)
	// decisions are keyed by input.
	decisions *lru.Cache[string, core.Decision]
}

func newBuiltIn(rules fs.FS, name string) *builtIn {
	compiled := sync.OnceValues(func() (*query, error) { return compile(rules, name) })
	decisions, _ := lru.New[string, core.Decision](maxCached) // It fails only for a size below 1.
	return &builtIn{name: name, compiled: compiled, decisions: decisions}
}

// decide returns a copy of the decision, which the caller may change.
func (b *builtIn) decide(ctx context.Context, input []byte) (decision core.Decision, err error) {
	decision, cached := b.decisions.Get(string(input))
	if !cached {
		if decision, err = b.evaluate(ctx, input); err != nil {
			return decision, err
		}
		if len(input) <= maxCachedInput {
			b.decisions.Add(string(input), decision)
		}
	}
	decision.Reasons, decision.Warnings = slices.Clone(decision.Reasons), slices.Clone(decision.Warnings)
	decision.Protected = slices.Clone(decision.Protected)
	return decision, nil
}

func (b *builtIn) evaluate(ctx context.Context, input []byte) (core.Decision, error) {
	rules, err := b.compiled()
	if err != nil {
		return core.Decision{}, fmt.Errorf("the %s policy does not compile (%w): correct that rule", b.name, err)
	}
	value, err := rules.evaluate(ctx, input)
	if err != nil {
		return core.Decision{}, err
	}
	return parseDecision(value)
}
