package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestAWorkerParsesForAnEnvironmentWithGrants(t *testing.T) {
	config, _ := service(t, "GET", "secret")
	config = "mode = 'code_only'\n" + config
	c := newCluster(t, config)
	c.work(t, machine(t, config), 1)
	// Only the toolchain's parser reads the first line. The run itself still has its grant.
	stdout := c.stdout(t, rig.Python("for x in *[1],*[2]: pass\nimport os; print(os.environ['API'])"))
	assert.True(t, strings.HasPrefix(stdout, "http://"), stdout)
}
