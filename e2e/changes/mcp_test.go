package changes

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func toolList(t *testing.T, client rig.MCP) string {
	list, err := client.ListTools(t.Context(), nil)
	require.NoError(t, err)
	text, err := json.Marshal(list.Tools)
	require.NoError(t, err)
	return string(text)
}

func TestASessionKeepsItsChangesUntilTheyAreApplied(t *testing.T) {
	targets := []rig.Target{{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP}, {Backend: "docker", User: rig.Root, Frontend: rig.OverMCP}}
	rig.Each(t, targets, func(t *testing.T, s *rig.Sandbox) {
		p := addProject(t, s.Account, "permissive")
		client := p.MCP(t)
		next := func(code string) result {
			return call(t, client, "run_code", object{"language": "bash", "code": code, "session": "s", "workdir": p.dir})
		}
		request := p.request("echo new >a.txt")
		request["session"] = "s"
		first := call(t, client, "run_code", request)
		assert.Contains(t, first.Diff, "-old\n+new\n")
		assert.Contains(t, first.Message, fmt.Sprintf(`apply_changes with {"id": %q}`, first.ChangesID))

		second := next("cat a.txt; rm b.txt")
		assert.Equal(t, "new\n", second.Stdout)
		assert.Equal(t, []change{{p.dir + "/a.txt", "modified"}, {p.dir + "/b.txt", "deleted"}}, second.Changes)
		assert.ErrorContains(t, client.Call(t.Context(), "apply_changes", object{"id": first.ChangesID}, nil), "there is no change set")
		assert.Equal(t, "ok", call(t, client, "apply_changes", object{"id": second.ChangesID}).Status)
		assert.Equal(t, []string{"new\n", "absent"}, []string{p.read("a.txt"), p.read("b.txt")})
		assert.Empty(t, next("true").Changes)

		left := next("echo left >a.txt").ChangesID
		call(t, client, "close_session", object{"session": "s"})
		request["code"] = "cat a.txt"
		assert.Equal(t, "new\n", call(t, client, "run_code", request).Stdout, "a new session starts without the old one's changes")
		assert.Equal(t, "ok", p.apply(t, left).Status, "the machine's user sees every caller's")
		assert.Equal(t, "left\n", p.read("a.txt"))
	})
}

func TestOnlyAWritableShareTakesAClientsChanges(t *testing.T) {
	p := newProject(t, "permissive")
	client := p.MCP(t)
	require.Eventually(t, func() bool { return strings.Contains(toolList(t, client), `"name":"apply_changes"`) }, rig.Patience, rig.Patience/100)
	assert.LessOrEqual(t, len(toolList(t, client)), 6000)
	status, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "sandbox_status"})
	require.NoError(t, err)
	assert.Contains(t, rig.Text(status), "to which changes can be applied")
	assert.ErrorContains(t, client.Call(t.Context(), "apply_changes", object{"id": p.edit(t, "rm b.txt")}, nil), "there is no change set")
	earlier := call(t, client, "run_code", p.request("echo new >a.txt"))

	p.share(t, "shares", "permissive")
	denied := call(t, client, "apply_changes", object{"id": earlier.ChangesID})
	assert.Equal(t, "denied", denied.Status)
	assert.Contains(t, denied.Message, "writable_shares")
	ran := call(t, client, "run_code", p.request("echo new >a.txt"))
	assert.Contains(t, ran.Message, "sandbox changes apply "+ran.ChangesID)
	assert.NotContains(t, ran.Message, "apply_changes")
	assert.Equal(t, "old\n", p.read("a.txt"))
	assert.Eventually(t, func() bool { return !strings.Contains(toolList(t, client), `"name":"apply_changes"`) }, rig.Patience, rig.Patience/100)
}

func TestTheDialogShowsTheDiffOrSaysWhereTheRestIs(t *testing.T) {
	p := newProject(t, "restrictive")
	for i, protocol := range []string{"2025-06-18", "2026-07-28"} {
		var question string
		var approve bool
		session, err := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, &mcp.ClientOptions{
			ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				question = r.Params.Message
				return &mcp.ElicitResult{Action: "accept", Content: object{"approve": approve}}, nil
			},
		}).Connect(t.Context(), &mcp.CommandTransport{Command: p.Command(context.WithoutCancel(t.Context()), "mcp")}, &mcp.ClientSessionOptions{ProtocolVersion: protocol})
		require.NoError(t, err)
		t.Cleanup(func() { _ = session.Close() })
		client, before := rig.MCP{ClientSession: session}, p.read("a.txt")

		id := call(t, client, "run_code", p.request(fmt.Sprintf("seq %d 5000 >a.txt; seq %[1]d 5000 | rev >b.txt; echo %[1]d >0.txt; seq 5000 >%[1]d.log", i))).ChangesID
		assert.Equal(t, "denied", call(t, client, "apply_changes", object{"id": id}).Status, protocol)
		assert.Equal(t, before, p.read("a.txt"))
		assert.Regexp(t, `(?s)a\.txt.*\| \+\d.*only the start of the diff.*sandbox changes show `+id+`.*Apply them\?$`, question)
		approve = true
		assert.Equal(t, "ok", call(t, client, "apply_changes", object{"id": id}).Status, protocol)
		assert.NotEqual(t, before, p.read("a.txt"))
	}
}

func TestThousandsOfChangesDoNotFloodTheModel(t *testing.T) {
	p := newProject(t, "permissive")
	client := p.MCP(t)
	reply, err := client.CallTool(t.Context(), &mcp.CallToolParams{Name: "run_code", Arguments: p.request("for i in {1..2000}; do echo $i >f$i; done; seq 99999; exit 1")})
	require.NoError(t, err)
	data, err := json.Marshal(reply.StructuredContent)
	require.NoError(t, err)
	assert.LessOrEqual(t, max(len(data), len(rig.Text(reply))), 9000)
	ran := rig.Decode[result](t, string(data))
	assert.Equal(t, 2000, len(ran.Changes)+ran.MoreChanges)
	assert.Regexp(t, `(?s)2000 added.*sandbox changes show.*diff --git`, rig.Text(reply))

	applied := call(t, client, "apply_changes", object{"id": ran.ChangesID})
	assert.Less(t, len(applied.Applied), 50)
	assert.Equal(t, "2000\n", p.read("f2000"))
}
