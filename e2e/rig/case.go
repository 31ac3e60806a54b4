package rig

import (
	"cmp"
	"testing"

	"github.com/stretchr/testify/assert"
)

// Case is a request and its right result.
type Case struct {
	Name    string
	Request Request
	// Status is "ok" when empty.
	Status string
	// Stdout, when set, is all of it.
	Stdout string
	// Message is a pattern that the result's message matches.
	Message string
	Check   func(*testing.T, Result)
	// Except, when set, is what landlock gives instead.
	Except *Exception
	// NativeOnly spares the slower backends a variation that is settled before any box is made.
	NativeOnly bool
}

// RunCases runs cases on every target, under the given config.
func RunCases(t *testing.T, config string, cases []Case) { RunCasesOn(t, Targets(), config, cases) }

// RunCasesOn is [RunCases] for cases that need only some targets.
func RunCasesOn(t *testing.T, targets []Target, config string, cases []Case) {
	Each(t, targets, func(t *testing.T, s *Sandbox) {
		s.Configure(t, config)
		s.RunCases(t, cases)
	})
}

// RunCases runs each case as a subtest. Sharing an account spares them a toolchain lookup each.
func (s *Sandbox) RunCases(t *testing.T, cases []Case) {
	for _, c := range cases {
		if c.NativeOnly && s.Target.Backend != "native" {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			result := s.Run(t, c.Request)
			if s.Excepted(t, c.Except, result) {
				return
			}
			RequireStatus(t, cmp.Or(c.Status, "ok"), result)
			if c.Stdout != "" {
				assert.Equal(t, c.Stdout, result.Stdout)
			}
			assert.Regexp(t, c.Message, result.Message)
			if c.Check != nil {
				c.Check(t, result)
			}
		})
	}
}
