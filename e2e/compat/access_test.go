package compat

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// inEachAPI gives the same program for each route that answers with its result.
func inEachAPI(language string, id int, code string) map[string]object {
	return map[string]object{submit + "?wait=true": {"language_id": id, "source_code": code}, execute: piston(language, code), runCode: fusion(language, code)}
}

// serversFault is how each of those routes says that the code was not judged.
var serversFault = map[string]string{submit + "?wait=true": "Internal Error", execute: `"status":"XX"`, runCode: "SandboxError"}

func try(t *testing.T, api rig.API, route string, body any) rig.Reply {
	reply, err := api.Try(t.Context(), route, body)
	assert.NoError(t, err)
	return reply
}

func TestAnAPIIsOffUnlessItIsNamed(t *testing.T) {
	a := newAccount(t, "")
	s := a.Serve(t, "--compat", "piston")
	assert.Contains(t, s.Want(t, 404, submit, bash("true")).Body, "--compat judge0")
	assert.Contains(t, s.Want(t, 404, "GET /piston/unknown", nil).Body, "only the part of this API")
	s.Want(t, 404, runCode, fusion("bash", "true"))
	call[[]object](t, s.API, 200, "GET /piston/api/v2/runtimes", nil)

	out := a.CLI(t, "serve", "--addr", "127.0.0.1:0", "--compat", "judge")
	assert.NotZero(t, out.ExitCode)
	assert.Contains(t, out.Stderr, "judge0, piston, sandboxfusion")
}

func TestTokensAndTheAuditLogApply(t *testing.T) {
	a := newAccount(t, "")
	s := serve(t, a)
	secret, reviewer := a.AddToken(t, "app"), s.As(a.AddToken(t, "reviewer", "--role", "approve"))
	basic := func(credentials string) rig.API { return s.As("").With("Authorization", "Basic "+encode(credentials)) }
	for route, body := range inEachAPI("bash", bashID, "echo $((6 * 7))") {
		refused := try(t, s.As(""), route, body)
		assert.Equal(t, 401, refused.Status, route)
		assert.Contains(t, refused.Header.Values("WWW-Authenticate"), `Basic realm="sandbox"`)
		assert.Equal(t, 401, try(t, basic(secret+":wrong"), route, body).Status, route)
		assert.Equal(t, 403, try(t, reviewer, route, body).Status, route)
		assert.Equal(t, 403, try(t, basic(":"+secret).With("Origin", "https://other.test"), route, body).Status, route)
		assert.Contains(t, try(t, basic(":"+secret).For("ada"), route, body).Body, `"42\n"`, route)
	}
	basic(":"+secret).Want(t, 401, "GET /api/me", nil)
	assert.Equal(t, 3, a.Executions(t))
	for _, record := range a.Audit(t) {
		assert.Contains(t, record.Line, `"caller":"app","user":"ada"`)
	}

	token := accept(t, s.As(secret).For("ada"), bash("true"))[0]
	verdict(t, s.As(secret).For("ada"), token)
	for _, other := range []rig.API{s.API, s.As(secret), s.As(secret).For("bob")} {
		call[object](t, other, 404, "GET /judge0/submissions/"+token, nil)
	}
}

func TestStrictModesApply(t *testing.T) {
	a := newAccount(t, "")
	s := serve(t, a)
	for _, mode := range []string{"restrictive", "code_only"} {
		a.Configure(t, "mode = '"+mode+"'")
		const code = "import subprocess; subprocess.run('true')"
		tryExamples(t, s.API, 201, submit+"?wait=true", map[string]example{
			mode:      {python(code), object{"status.id": 6, "compile_output": "~subprocess"}},
			"allowed": {python("print(1)"), object{"status.id": 3}},
			"a file":  {with(python("import lib"), "additional_files", archive(t, map[string]string{"lib.py": code})), object{"status.id": 6}},
		})
		assertHas(t, call[object](t, s.API, 400, execute, piston("python", code)), object{"message": "~subprocess"}, mode)
		assertHas(t, call[object](t, s.API, 200, runCode, fusion("python", code)),
			object{"status": "Failed", "run_result.return_code": 126, "run_result.stderr": "~subprocess"}, mode)
	}
	assert.Equal(t, 2, a.Executions(t))
}

func TestARequestStaysOpenUntilAPersonDecides(t *testing.T) {
	a := newAccount(t, `approval = "always"`)
	s := serve(t, a)
	app, reviewer := s.As(a.AddToken(t, "app")), s.As(a.AddToken(t, "reviewer", "--role", "approve", "--caller", "app"))
	for route, body := range inEachAPI("bash", bashID, "echo $((6 * 7))") {
		for decision, want := range map[string]string{"approve": `"42\n"`, "deny": "said no", "cancel": serversFault[route]} {
			answer := make(chan rig.Reply, 1)
			go func() { answer <- try(t, app, route, body) }()
			var pending []object
			for deadline := time.Now().Add(rig.CallLimit); len(pending) == 0; time.Sleep(20 * time.Millisecond) {
				require.True(t, time.Now().Before(deadline) && len(answer) == 0, "nobody was asked")
				pending = call[[]object](t, reviewer, 200, "GET /api/approvals", nil)
			}
			if decision == "cancel" {
				app.Want(t, 200, "POST /api/runs/"+pending[0]["run_id"].(string)+"/cancel", nil)
			} else {
				reviewer.Want(t, 200, "POST /api/approvals/"+pending[0]["id"].(string)+"/"+decision, nil)
			}
			assert.Contains(t, (<-answer).Body, want, route)
		}
	}
	assert.Equal(t, 3, a.Executions(t))
}

func TestAnApprovalThatExpiresIsNotTheCodesFault(t *testing.T) {
	s := serve(t, newAccount(t, "approval = 'always'\napproval_expiry = '300ms'"))
	for route, body := range inEachAPI("bash", bashID, "true") {
		assert.Contains(t, try(t, s.API, route, body).Body, serversFault[route], route)
	}
}
