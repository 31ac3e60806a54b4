package jsonedit

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, text string) *Document {
	doc, err := Parse([]byte(text), "\n")
	require.NoError(t, err)
	return doc
}

func TestNewValuesFollowTheLayout(t *testing.T) {
	for _, c := range [][2]string{
		{"", "{\n  \"a\": {\n    \"b\": [\n      \"<&>\"\n    ]\n  }\n}\n"},
		{`{"n":1.0}`, `{"n":1.0,"a":{"b":["<&>"]}}`},
		{"{\n\t\"a\": {}\n}", "{\n\t\"a\": {\n\t\t\"b\": [\n\t\t\t\"<&>\"\n\t\t]\n\t}\n}"},
		{`{"a": 0, "a": {"b": [1, 2 ]}}`, `{"a": 0, "a": {"b": [1, 2, "<&>" ]}}`},
	} {
		doc := parse(t, c[0])
		doc.Append(Path{"a", "b"}, "<&>")
		assert.Equal(t, c[1], string(doc.Text()))
	}
}

func TestEqualValueKeepsItsSpelling(t *testing.T) {
	const text = `{"a": [ 1.0e1,"\u0041" ]}`
	doc := parse(t, text)
	doc.Set(Path{"a"}, []any{10, "A"})
	assert.Equal(t, text, string(doc.Text())) //nolint:testifylint // the spelling is what is tested
}

func TestRemoveLeavesValidJSON(t *testing.T) {
	for i, want := range []string{`{"a": [2 , 3]}`, `{"a": [1 , 3]}`, `{"a": [1 , 2]}`, `{"a": [1 , 2 , 3]}`} {
		doc := parse(t, `{"a": [1 , 2 , 3]}`)
		doc.Remove(Path{"a", i})
		assert.Equal(t, want, string(doc.Text()))
	}
}
