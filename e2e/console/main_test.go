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

func TestMain(m *testing.M) {
	rig.Main(m, func() { stopBrowser() })
}

var stopBrowser = func() {}

// startBrowser starts the one browser that all tests share. Each test's server has its own port, and so its own storage.
var startBrowser = sync.OnceValues(func() (context.Context, error) {
	path, err := exec.LookPath("chromium")
	if err != nil {
		return nil, err
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(path), chromedp.WindowSize(1440, 900)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-dev-shm-usage",
		"disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Getuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	browser, stop := chromedp.NewContext(allocator)
	stopBrowser = func() { stop(); release() }
	return browser, chromedp.Do(browser)
})

func needBrowser(t *testing.T) context.Context {
	t.Helper()
	_, err := exec.LookPath("chromium")
	rig.Need(t, err == nil, "chromium on the PATH, for the console")
	browser, err := startBrowser()
	require.NoError(t, err)
	return browser
}
