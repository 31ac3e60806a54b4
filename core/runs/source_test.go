package runs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/core"
)

func TestDescribe(t *testing.T) {
	var r Run
	r.describe(core.Request{
		Code: "#!/usr/bin/env python\r\nimport sys\r\n\r\n  print(1)\r\n", Session: "s", Stdin: "1\n2\n", Args: []string{"a b"},
		Files: []core.File{{Path: "in.csv", From: "/host/secret.csv"}}, Cases: make([]core.Case, 2),
	})
	assert.Equal(t, Info{Session: "s", Excerpt: "print(1)", Inputs: `stdin 1 2, arguments "a b", files "in.csv", cases: 2`}, r.Info())

	huge := strings.Repeat("é", int(core.MaxCodeSize))
	r.describe(core.Request{Code: huge, Stdin: huge, Args: []string{huge, huge}, Files: []core.File{{Path: huge}}})
	assert.Less(t, r.size(), 32<<10)
	assert.Less(t, len(r.Info().Inputs), 1000)
}
