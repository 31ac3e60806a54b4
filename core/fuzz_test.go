package core

import (
	"bytes"
	"path/filepath"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
)

func FuzzUnfence(f *testing.F) {
	for _, seed := range []string{"```py\na\n```", "~~~\n~~~~", "```", "\n", "a\n```"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, source []byte) {
		body := unfence(source)
		require.True(t, bytes.Contains(source, body))
		if trimmed := bytes.TrimSpace(source); !bytes.HasPrefix(trimmed, []byte("```")) && !bytes.HasPrefix(trimmed, []byte("~~~")) {
			require.Equal(t, source, body)
		}
	})
}

func FuzzCheckPath(f *testing.F) {
	for _, seed := range []string{"a/b", "../a", "a//b", "/a", "a\x00", `a\b`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		if CheckPath(name) == nil {
			require.Equal(t, "/box/"+name, filepath.ToSlash(filepath.Join("/box", name)))
		}
	})
}

func FuzzCapture(f *testing.F) {
	f.Add([]byte("a語\xff\n語語語"), uint8(5))
	f.Fuzz(func(t *testing.T, output []byte, limit uint8) {
		capture := NewCapture(Size(limit))
		_, _ = capture.Write(output)
		require.True(t, utf8.ValidString(capture.String()))
		if utf8.Valid(output) && !bytes.ContainsRune(output, utf8.RuneError) {
			require.NotContains(t, capture.String(), string(utf8.RuneError))
		}
	})
}

func FuzzParseHostRule(f *testing.F) {
	for _, seed := range []string{"a.example", "*.Example.com:8080", "[::1]:80", "http://a", "*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if rule, err := ParseHostRule(text); err == nil {
			again, err := ParseHostRule(rule)
			require.NoError(t, err)
			require.Equal(t, rule, again)
			require.NotEqual(t, "*", rule)
		}
	})
}
