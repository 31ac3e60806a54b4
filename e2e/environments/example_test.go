package environments

import (
	"bufio"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestTheCMSExampleRanksNodesThroughMCP(t *testing.T) {
	s := native(t, "mcp")
	s.NeedPython(t, "networkx", "requests", "scipy")
	example := func(name string) string {
		text, err := os.ReadFile(rig.Checkout("docs", "examples", "cms", name))
		require.NoError(t, err)
		return string(text)
	}
	s.Setenv("CMS_TOKEN", secret)
	api := s.Program(t.Context(), "python3", s.Write(t, s.Work+"/api.py", example("api.py")), "0")
	greeting, err := api.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, api.Start())
	t.Cleanup(func() { _ = api.Wait() })
	address, err := bufio.NewReader(greeting).ReadString('\n')
	require.NoError(t, err)

	s.Configure(t, strings.Replace(example("config.toml"), "http://127.0.0.1:8000", strings.TrimSpace(address), 1)+newRegistry(t).config())
	s.Write(t, s.State+"/code_helpers.py", example("code_helpers.py"))
	ranking := stdout(t, s, rig.Python(example("rank.py")))
	assert.Regexp(t, `^0\.\d+ Installing \(guide\), components: 2\n(0\..*\n){2}$`, ranking)
	manual, err := os.ReadFile(rig.Checkout("docs", "environments.md"))
	require.NoError(t, err)
	assert.Contains(t, string(manual), ranking)
	assert.Contains(t, string(manual), example("config.toml"))
	assert.Contains(t, connections(t, s), "allow GET api /session/demo/relationships")

	require.NoError(t, os.Remove(s.State+"/code_helpers.py"))
	assert.Contains(t, s.Refusal(t, rig.Python("1")), "a module of the environment cms can't be read")
}
