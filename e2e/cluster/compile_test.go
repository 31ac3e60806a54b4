package cluster

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestAWorkerCompilesWithTheRequestsOptions(t *testing.T) {
	c, compiling := newCluster(t, ""), machine(t, "")
	compiling.NeedPrograms(t, "gcc")
	for _, a := range []*rig.Account{c.dispatcher, compiling} {
		require.NoError(t, os.Link(rig.NewAccount(t, rig.Ordinary()).Bin+"/sandbox-plugin-cc", a.Bin+"/sandbox-plugin-cc"))
	}
	c.work(t, compiling, 1)
	request := rig.Request{Language: "c", Code: "#include <stdio.h>\nint main(void) { printf(\"%d\", N); }", CompilerOptions: []string{"-DN=7"}}
	assert.Equal(t, "7", c.stdout(t, request))
}
