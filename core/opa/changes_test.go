package opa_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"sandbox/core"
	"sandbox/core/opa"
	"sandbox/policies"
)

// These are the largest change sets that the store keeps.
func BenchmarkDecideChanges(b *testing.B) {
	for _, folder := range []string{"node_modules", ".git"} {
		query := core.ChangeQuery{Mode: core.Permissive, Folders: []string{"/home/ann/shop"}}
		for i := range 50_000 {
			path := fmt.Sprintf("/home/ann/shop/%s/package-%d/lib/file-%d.js", folder, i/20, i)
			query.Changes = append(query.Changes, core.ChangeFacts{Change: core.Change{Path: path, Kind: core.Added}, Names: []string{path}, Writable: true})
		}
		policy := opa.New(policies.FS())
		b.Run(folder, func(b *testing.B) {
			for b.Loop() {
				_, err := policy.DecideChanges(b.Context(), query)
				require.NoError(b, err)
			}
		})
	}
}
