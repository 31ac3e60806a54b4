package environments

import (
	"encoding/json"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

const installAndGreet = "!pip install -q greeter\nimport greeter\nprint(greeter.greeting)"

func TestAnInstallInTheCodeIsARequestForPackages(t *testing.T) {
	rig.Each(t, targets(), func(t *testing.T, s *rig.Sandbox) {
		s.NeedPython(t, "pip")
		s.Configure(t, newRegistry(t).config())
		result, err := try(t, s, rig.Python(installAndGreet))
		require.NoError(t, err)
		rig.RequireStatus(t, "ok", result)
		assert.Equal(t, "hello world\n", result.Stdout)
		assert.Contains(t, result.Stderr, "Installed: greeter 99\n")
		assert.Empty(t, result.Findings)
		assert.Contains(t, s.Refusal(t, rig.Python("%pip install ./a.whl")), "./a.whl")

		if client, ok := s.Client().(rig.MCP); ok {
			for _, code := range []string{"%pip install greeter", "import greeter", "%pip install greeter\nprint(greeter.greeting)"} {
				require.NoError(t, client.Call(t.Context(), "run_code", map[string]any{"language": "python", "session": "s", "code": code}, &result))
				rig.RequireStatus(t, "ok", result)
			}
			assert.Equal(t, "hello world\n", result.Stdout)
		}
	})
}

func TestAnInstallInTheCodeWaitsForApproval(t *testing.T) {
	s, r := native(t, "cli"), newRegistry(t)
	s.NeedPython(t, "pip")
	s.Configure(t, "mode = 'restrictive'\n"+r.config())
	api := s.Serve(t).API
	reply := api.Want(t, http.StatusAccepted, "POST /api/execute", rig.Python(installAndGreet))
	approval := "/api/approvals/" + rig.Decode[struct {
		ID string `json:"approval_id"`
	}](t, reply.Body).ID
	assert.Equal(t, []string{"greeter"}, rig.Decode[struct{ Packages []string }](t, api.Want(t, http.StatusOK, "GET "+approval, nil).Body).Packages)
	assert.Empty(t, r.requests(""))

	api.Want(t, http.StatusOK, "POST "+approval+"/approve", nil)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		run, err := api.Try(t.Context(), "GET "+reply.Header.Get("Location"), nil)
		assert.NoError(c, err)
		assert.Contains(c, run.Body, `hello world\n`)
	}, rig.CallLimit, rig.Patience/200)
}

func TestANotebookKeepsItsVariablesPastAnInstall(t *testing.T) {
	s := native(t, "cli")
	s.NeedPython(t, "pip")
	s.Configure(t, "mode = 'restrictive'\n"+newRegistry(t).config())
	var cells []any
	for _, source := range []string{"x = 1", installAndGreet, "%time print(x)"} {
		cells = append(cells, map[string]any{"cell_type": "code", "source": source})
	}
	notebook, err := json.Marshal(map[string]any{"nbformat": 4, "cells": cells})
	require.NoError(t, err)
	s.Write(t, s.Work+"/n.ipynb", string(notebook))

	run := func() rig.Output { return s.CLI(t, "run", "-l", "python", "n.ipynb") }
	assert.Equal(t, 126, run().ExitCode)
	pending := rig.Decode[[]struct {
		ID       string
		Packages []string
	}](t, s.CLI(t, "approvals", "--json").Stdout)
	require.Len(t, pending, 1)
	assert.Equal(t, []string{"greeter"}, pending[0].Packages)
	assert.Zero(t, s.CLI(t, "approvals", "approve", pending[0].ID).ExitCode)
	out := run()
	assert.Regexp(t, "^hello world\n1\nCPU times", out.Stdout, out.Stderr)
}
