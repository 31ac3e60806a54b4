package console

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// server is sandbox serve, started for the first time in a new account.
type server struct {
	*rig.Account
	URL string
	// link is the console link that it printed.
	link string
	stop func()
}

// serve makes the test parallel.
func serve(t *testing.T, config string) *server {
	t.Helper()
	useBrowser(t)
	t.Parallel()
	s := &server{Account: rig.NewAccount(t, rig.Ordinary())}
	s.NeedNative(t)
	s.Configure(t, config)
	s.link = s.start(t, "127.0.0.1:0", `http://\S+#token=\S+`)
	s.URL = regexp.MustCompile(`/#.*`).ReplaceAllString(s.link, "")
	return s
}

// start gives the first match of a pattern in what the server prints.
func (s *server) start(t *testing.T, address, pattern string) string {
	t.Helper()
	ctx, cancel := context.WithCancel(context.WithoutCancel(t.Context()))
	cmd := s.Command(ctx, "serve", "--addr", address, "--grace", "1s")
	cmd.Stderr = os.Stderr
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	s.stop = func() { cancel(); _ = cmd.Wait() }
	t.Cleanup(s.stop)
	defer time.AfterFunc(rig.Patience, cancel).Stop()
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if match := regexp.MustCompile(pattern).FindString(lines.Text()); match != "" {
			return match
		}
	}
	require.FailNow(t, "the server ended without printing "+pattern)
	return ""
}

// open follows the console link in a new tab.
func (s *server) open(t *testing.T) tab {
	t.Helper()
	page := openTab(t, s.link)
	page.shows("#workbench")
	return page
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}
