package http

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// leaves gives a line for each value in a JSON document. The order of a list does not count, and an item that has a
// name, as a parameter does, is identified by it.
func leaves(path string, value any) (lines []string) {
	switch value := value.(type) {
	case object:
		lines = append(lines, path)
		for key, member := range value {
			lines = append(lines, leaves(path+"/"+key, member)...)
		}
	case []any:
		for _, item := range value {
			members, _ := item.(object)
			name, _ := members["name"].(string)
			lines = append(lines, leaves(path+"["+name+"]", item)...)
		}
	default:
		lines = append(lines, fmt.Sprint(path, " = ", value))
	}
	return lines
}

// narrowed gives what stands in place of a line that the OpenAPI document has made more exact. The wire format is the
// same: a list is no longer said to be nullable, and a stream beside JSON is in the operation's description.
func narrowed(line string) string {
	if path, _, found := strings.Cut(line, "/type[] = "); found {
		return path + "/type = array"
	}
	if path, _, found := strings.Cut(line, "/content/text/event-stream"); found {
		return path + "/content/application/json"
	}
	return line
}

// assertStillThere compares with what the first release served, without its descriptions. Never update those files.
func assertStillThere(t *testing.T, file string, current any) {
	t.Helper()
	released, err := os.ReadFile("testdata/" + file)
	require.NoError(t, err)
	present := map[string]bool{}
	for _, line := range leaves("", current) {
		present[line] = true
	}
	var missing []string
	for _, line := range leaves("", rig.Decode[any](t, string(released))) {
		if !present[line] && !present[narrowed(line)] {
			missing = append(missing, line)
		}
	}
	assert.Empty(t, missing, "these were removed or changed since the release")
}

func TestReleasedRoutesAndToolsAreStillThere(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	assertStillThere(t, "released-openapi.json", get[any](t, s.API, "/openapi.json"))

	list, err := connect(t, s.API, nil).ListTools(t.Context(), nil)
	require.NoError(t, err)
	tools := object{}
	for _, tool := range list.Tools {
		text, err := json.Marshal(tool)
		require.NoError(t, err)
		tools[tool.Name] = rig.Decode[any](t, string(text))
	}
	assertStillThere(t, "released-tools.json", tools)
}

func TestReleasedMetricsAreStillThere(t *testing.T) {
	s := newAccount(t, "").Serve(t)
	s.Want(t, 200, "POST /api/execute", rig.Bash("true"))
	metrics := s.Want(t, 200, "GET /metrics", nil).Body
	for name, kind := range map[string]string{
		"go_goroutines": "gauge", "sandbox_runs_active": "gauge", "sandbox_queue_depth": "gauge",
		"sandbox_runs_total": "counter", "sandbox_refusals_total": "counter", "sandbox_run_duration_seconds": "histogram",
	} {
		assert.Regexp(t, fmt.Sprintf("# HELP %s .+\n# TYPE %[1]s %s\n", name, kind), metrics)
	}
	for _, bound := range []string{"0.005", "0.025", "0.1", "0.5", "2.5", "10", "30", "120", "600", "+Inf"} {
		assert.Contains(t, metrics, `sandbox_run_duration_seconds_bucket{language="bash",le="`+bound+`"} `)
	}
	assert.Contains(t, metrics, `sandbox_run_duration_seconds_sum{language="bash"} `)
}
