// Package grading tests what a judge needs: limits on CPU time and output, and cases.
package grading

import (
	"fmt"
	"net/http"
	"testing"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

const execute = "POST /api/execute"

// targets are those of the rig, with HTTP in place of MCP, which has none of these fields.
func targets() []rig.Target {
	all := rig.Targets()
	for i := range all {
		if all[i].Frontend.Name == rig.OverMCP.Name {
			all[i].Frontend = rig.OverHTTP
		}
	}
	return all
}

// serve starts a server with the native backend, as an ordinary user.
func serve(t *testing.T, flags ...string) (*rig.Account, *rig.Server) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()})
	return s.Account, s.Serve(t, flags...)
}

func run(t *testing.T, server *rig.Server, request any) rig.Result {
	t.Helper()
	return rig.Decode[rig.Result](t, server.Want(t, http.StatusOK, execute, request).Body)
}

func refusal(t *testing.T, server *rig.Server, request any) string {
	t.Helper()
	return rig.Decode[rig.Problem](t, server.Want(t, http.StatusBadRequest, execute, request).Body).Detail
}

// burn is Python that uses that many seconds of CPU.
func burn(seconds float64) string {
	return fmt.Sprintf("import time\nend = time.process_time() + %g\nwhile time.process_time() < end: pass\n", seconds)
}

func withCPU(seconds float64, request rig.Request) rig.Request {
	request.CPUTime = seconds
	return request
}
