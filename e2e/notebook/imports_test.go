package notebook

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestADeniedImportHasItsLine(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.Configure(t, "policy.deny_imports = ['pickle', 'zlib', 'compress/gzip', 'serde']")
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, test := range []struct {
				request rig.Request
				want    string
			}{
				{rig.Python("import os\nimport json\nfrom pickle import dumps\nimport pickle"), `Line 3: Importing "pickle"`},
				{rig.Python("import os, a").With(rig.File{Path: "a.py", Content: "\nimport pickle"}), `Line 2 of "a.py": Importing "pickle"`},
				{rig.JavaScript("import os from 'os'\n\nconst z = require('node:zlib')"), `Line 3: Importing "zlib"`},
				{rig.TypeScript("import os from 'os'\ninterface A {\n  b: 1\n}\nimport z from 'zlib'\nconsole.log(os, z)"), `Line 5: Importing "zlib"`},
				{rig.Request{Language: "go", Code: "package main\nimport (\n_ \"os\"\n_ \"compress/gzip\"\n)\nfunc main() {}"}, `Line 4: Importing "compress/gzip"`},
				{rig.Request{Language: "rust", Code: "use std::os;\n\nuse serde::Serialize;\nfn main() {}"}, `Line 3: Importing "serde"`},
			} {
				r := s.try(t, session, test.request)
				assert.Equal(t, "denied", r.Status, r.text)
				assert.Regexp(t, "^"+test.want, r.Message)
				assert.NotRegexp(t, `(?i)line 1\b`, r.text, "that import is allowed")
			}
		})
	})
}
