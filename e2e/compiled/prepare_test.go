package compiled

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// withStandInGo gives an account a Go whose library is made by a line of shell, since the real one takes half a minute.
// The seed records the niceness at which it was made, and builds every program as one that prints hello.
func withStandInGo(t *testing.T, work string) *rig.Sandbox {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary(), Frontend: rig.OverMCP})
	rig.Need(t, len(s.Exec(t, "", "sh", "-c", "[ $(nice) -ge 15 ] && echo low").Stdout) == 0, "a niceness below 15")
	s.Setenv("SANDBOX_GO", s.Write(t, s.Home+"/go/bin/go", `#!/bin/sh
case $1 in env) echo `+s.Home+`/go; exit;; version) echo go1; exit;; esac
sleep .1; `+work+`
mkdir /sandbox/seed; cd /sandbox/seed; nice >niceness
printf '#!/bin/sh\ncd /sandbox/build; (echo "#!/bin/sh"; echo echo hello) >main; chmod +x main' >builder; chmod +x builder`))
	return s
}

// seeds gives the niceness of each one that is whole.
func seeds(s *rig.Sandbox) (found []string) {
	files, _ := filepath.Glob(s.State + layersDir + "/*/niceness")
	for _, file := range files {
		if text, err := os.ReadFile(file); err == nil && !strings.Contains(file, ".partial") {
			found = append(found, strings.TrimSpace(string(text)))
		}
	}
	return found
}

func TestInstallPreparesGoAndShowsProgress(t *testing.T) {
	s := withStandInGo(t, "echo encoding/json >&2; sleep 12")
	require.Zero(t, s.CLI(t, "install", "claude-code", "--settings-only").ExitCode)
	assert.Empty(t, seeds(s))

	out := s.CLI(t, "install", "claude-code")
	require.Zero(t, out.ExitCode, out)
	assert.Regexp(t, `(?s)preparing go's libraries, which later runs will reuse.*still preparing go's libraries after \d+ s, now at encoding/json\n`, out.Stderr)
	assert.Len(t, seeds(s), 1)
	assert.Equal(t, rig.Output{Stdout: "hello\n"}, s.CLI(t, "run", "-l", "go", "-c", goHello.Code))
}

func TestAnIdleServerPreparesGoAtLowPriority(t *testing.T) {
	s := withStandInGo(t, "true")
	s.Configure(t, "[pool]\nprepare_after = '200ms'")
	s.Client()
	require.Eventually(t, func() bool { return len(seeds(s)) > 0 }, rig.Patience, 20*time.Millisecond)
	assert.Equal(t, "hello\n", s.Stdout(t, goHello))
	assert.Equal(t, []string{"15"}, seeds(s))
}

func TestACallDoesNotWaitForWorkAtLowPriority(t *testing.T) {
	sleeper := rig.NewSleeper()
	s := withStandInGo(t, "[ $(nice) = 15 ] && { "+string(sleeper)+"; }")
	s.Configure(t, "[pool]\nprepare_after = '200ms'")
	s.Client()
	sleeper.Await(t)
	assert.Equal(t, "hello\n", s.Stdout(t, goHello))
	assert.Empty(t, sleeper.Processes())
	assert.NotContains(t, seeds(s), "15")
}

func TestAClientHearsWhatACallWaitsFor(t *testing.T) {
	s := withStandInGo(t, string(rig.NewSleeper()))
	heard := make(chan string, 1000)
	client := mcp.NewClient(&mcp.Implementation{Name: "e2e"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) { heard <- note.Params.Message },
	})
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: s.Command(t.Context(), "mcp"), TerminateDuration: rig.Patience}, nil)
	require.NoError(t, err)
	defer session.Close()
	call := &mcp.CallToolParams{Name: "run_code", Arguments: goHello}
	call.SetProgressToken("token")
	reply, err := session.CallTool(t.Context(), call)
	require.NoError(t, err)
	assert.Regexp(t, `\(.*preparing go's libraries.*\).*`+rig.RetryAdvice, rig.Text(reply))
	var messages []string
	for len(heard) > 0 {
		messages = append(messages, <-heard)
	}
	assert.Regexp(t, `Getting ready: .*preparing go's libraries`, strings.Join(messages, "\n"))
}
