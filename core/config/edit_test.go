package config

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestWithModeChangesNothingElse(t *testing.T) {
	for _, c := range [][2]string{
		{"", "mode = \"code_only\"\n"},
		{"# mode = 'x'\n[limits]\ncpus = 1", "mode = \"code_only\"\n# mode = 'x'\n[limits]\ncpus = 1"},
		{"# top\n  'mode'='Restrictive'  # why\n", "# top\n  'mode'=\"code_only\"  # why\n"},
		{"mode = 'typo'", `mode = "code_only"`},
		{"mode = [\n1]\n", "mode = \"code_only\"\n"},
		{"lock_mode = true # c\n\n[audit]\n", "lock_mode = true # c\nmode = \"code_only\"\n\n[audit]\n"},
		{"shares = ['''/a\nmode = 1''']", "shares = ['''/a\nmode = 1''']\nmode = \"code_only\""},
	} {
		for _, end := range []string{"\n", "\r\n"} {
			got, err := Draft{Text: []byte(strings.ReplaceAll(c[0], "\n", end)), LineEnd: end}.WithMode(core.CodeOnly)
			require.NoError(t, err, c[0])
			assert.Equal(t, strings.ReplaceAll(c[1], "\n", end), string(got))
		}
	}
}

func TestBrokenDraftIsRefusedByItsOwnLines(t *testing.T) {
	for _, text := range []string{"\n[limits", "[limits]\ncpu = 1"} {
		_, err := Draft{Path: "config.toml", Text: []byte(text), LineEnd: "\n"}.WithMode(core.CodeOnly)
		require.ErrorContains(t, err, "config.toml, line 2")
	}
}

func TestWithShareExtendsTheList(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	for _, c := range [][2]string{
		{"[audit]\n", "shares = [\"DIR\"]\n[audit]\n"},
		{"shares = [] # none", `shares = ["DIR"] # none`},
		{"shares = [\n  '/a', # first\n]\n", "shares = [\n  '/a', \"DIR\", # first\n]\n"},
		{"shares = ['~']", "shares = ['~']"},
	} {
		got, err := Draft{Text: []byte(c[0]), LineEnd: "\n"}.WithShare(dir + "/")
		require.NoError(t, err)
		assert.Equal(t, strings.ReplaceAll(c[1], "DIR", dir), string(got))
	}
	_, err := Draft{}.WithShare(dir + "/absent")
	require.ErrorContains(t, err, "name a folder that exists")
}
