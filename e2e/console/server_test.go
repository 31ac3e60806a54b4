package console

import (
	"testing"

	"sandbox/e2e/rig"
)

// server is sandbox serve, started for the first time in a new account.
type server struct {
	*rig.Account
	process *rig.Server
	// link is the console link that it printed.
	URL, link string
}

// serve makes the test parallel.
func serve(t *testing.T, config string, flags ...string) server {
	t.Helper()
	useBrowser(t)
	t.Parallel()
	account := rig.NewAccount(t, rig.Ordinary())
	account.NeedNative(t)
	account.Configure(t, config)
	process := account.Serve(t, flags...)
	return server{account, process, process.URL, process.URL + "/#token=" + process.Token}
}

// open follows the console link in a new tab.
func (s server) open(t *testing.T) tab {
	t.Helper()
	page := openTab(t, s.link)
	page.shows("#workbench")
	return page
}
