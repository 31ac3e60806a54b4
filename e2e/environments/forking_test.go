package environments

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestNoPackageRunsInAParentUnlessItIsPreloaded(t *testing.T) {
	s := native(t, rig.OverMCP.Name)
	s.NeedPython(t, "pip")
	r := newRegistry(t)
	r.addWheel(t, "resource", "import builtins; builtins.ran = True")
	s.Configure(t, r.config()+`[environments.js]
packages = { javascript = ["helper"] }
[environments.py]
packages = { py = ["resource"] }`)

	asked := needing(rig.Python("import helper; print("+rig.IsForked+")"), "helper")
	assert.Equal(t, "False\n", stdout(t, s, within("js", asked)), "a caller's package, with the name of another language's")
	shadowing := rig.Python("print(" + rig.IsForked + ", 'ran' in dir(__builtins__)); import resource; print(ran)")
	assert.Equal(t, "True False\nTrue\n", stdout(t, s, within("py", shadowing)), "a package with the name of a module that forking needs")
}
