package store

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestSearchPagesAcrossBatches(t *testing.T) {
	s := New(filepath.Join(t.TempDir(), "sandbox.db"))
	defer s.Close()
	for i := range 9 {
		content := strings.Repeat("x", searchBatch/2) + []string{"Ärger", "other"}[i%2]
		_, err := s.Artifacts().Create(t.Context(), core.Caller{User: fmt.Sprint(i / 8)}, core.Artifact{Title: fmt.Sprint(i), Type: "code", Content: content})
		require.NoError(t, err)
	}
	for offset, want := range map[int]string{0: "642", 2: "20", 9: ""} {
		page, total, err := s.Artifacts().List(t.Context(), core.Caller{User: "0"}, core.ArtifactQuery{Search: "äRGER", Limit: 3, Offset: offset})
		require.NoError(t, err)
		got := ""
		for _, a := range page {
			got += a.Title + a.Content
		}
		assert.Equal(t, []any{want, 4}, []any{got, total})
	}
}
