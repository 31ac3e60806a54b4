// Package console tests the web console in Chromium, against sandbox serve.
package console

import (
	"context"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// shared is the one browser of all tests. Each test's server has its own port, and so its own storage.
var shared struct {
	sync.Mutex
	users   int
	browser context.Context
	stop    func()
}

// useBrowser starts the browser for the first test that needs it, and stops it after the last.
func useBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath("chromium")
	rig.Need(t, err == nil, "chromium on the PATH, for the console")
	shared.Lock()
	defer shared.Unlock()
	if shared.users++; shared.users == 1 {
		shared.browser, shared.stop = newBrowser(path)
	}
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 {
			shared.stop()
		}
	})
	require.NoError(t, chromedp.Do(shared.browser))
	return shared.browser
}

func newBrowser(path string) (context.Context, func()) {
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WindowSize(1440, 900)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage",
		"disable-background-networking", "disable-component-update", "disable-sync",
		// Tests have tabs side by side, and none of them is to wait for its turn in front.
		"disable-background-timer-throttling", "disable-renderer-backgrounding", "disable-backgrounding-occluded-windows",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Getuid() == 0 {
		// As root, Chromium would raise its own priority and starve the other tests.
		options = append(options, chromedp.NoSandbox, chromedp.ModifyCmdFunc(func(cmd *exec.Cmd) {
			cmd.Path, cmd.Err = exec.LookPath("setpriv")
			cmd.Args = append([]string{"setpriv", "--bounding-set=-sys_nice", "--inh-caps=-sys_nice", "--pdeathsig=KILL"}, cmd.Args...)
		}))
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	browser, stop := chromedp.NewContext(allocator)
	return browser, func() { stop(); release() }
}
