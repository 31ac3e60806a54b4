package opa

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"sandbox/core"
)

// These bound what is remembered of one question.
const (
	maxRemembered     = 256
	maxRememberedSize = 4 << 10
)

// builtIn is a question of the built-in policy. Its rules can see nothing but their input, and most programs have the
// same few facts, so it remembers its decisions.
type builtIn struct {
	name     string
	compiled func() (*question, error)

	mu      sync.Mutex
	decided map[string]core.Decision // by input
}

func newBuiltIn(rules fs.FS, name string) *builtIn {
	compiled := sync.OnceValues(func() (*question, error) { return compile(rules, name) })
	return &builtIn{name: name, compiled: compiled, decided: map[string]core.Decision{}}
}

// decide gives a decision that is the caller's to change.
func (b *builtIn) decide(ctx context.Context, input []byte) (decision core.Decision, err error) {
	b.mu.Lock()
	decision, known := b.decided[string(input)]
	b.mu.Unlock()
	if !known {
		if decision, err = b.evaluate(ctx, input); err != nil {
			return decision, err
		}
		b.remember(input, decision)
	}
	decision.Reasons, decision.Warnings = slices.Clone(decision.Reasons), slices.Clone(decision.Warnings)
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

func (b *builtIn) remember(input []byte, decision core.Decision) {
	if len(input) > maxRememberedSize {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.decided) >= maxRemembered {
		clear(b.decided)
	}
	b.decided[string(input)] = decision
}
