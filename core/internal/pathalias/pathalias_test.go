package pathalias_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core/internal/pathalias"
)

func TestFold(t *testing.T) {
	for path, want := range map[string]string{
		"/p/.GIT/Config":                 "/p/.git/config",
		`C:\p\.git. .\config`:            "/c/p/.git/config",
		"/p/.git::$INDEX_ALLOCATION/x":   "/p/.git/x",
		"/p/.mcp.json:stream":            "/p/.mcp.json",
		"/p/.g\u200cit\ufeff/x":          "/p/.git/x",
		"/p/.v\u017fcode/ta\u017f\u212a": "/p/.vscode/task",
		"/p/.pro\ufb01le":                "/p/.profile",
		"/p/.\u1e9eh":                    "/p/.ssh",
		"/p/U\u0308bung.py":              "/p/übung.py",
		"/p/Übung.py":                    "/p/übung.py",
	} {
		assert.Equal(t, want, pathalias.Fold(path), "%+q", path)
	}
}
