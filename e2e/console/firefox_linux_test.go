package console

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/e2e/rig"
)

// WebDriver's codes for keys that type no text. A modifier stays down until the end of a call to press.
const (
	foxTab     = "\uE004"
	foxEnter   = "\uE007"
	foxShift   = "\uE008"
	foxControl = "\uE009"
	foxEscape  = "\uE00C"
	foxEnd     = "\uE010"
)

// firefox is a headless Firefox, driven through its Marionette protocol.
type firefox struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

// openFirefox starts a browser that can reach only the server of an address, and goes there.
func openFirefox(t *testing.T, address string) firefox {
	t.Helper()
	path, err := exec.LookPath("firefox")
	rig.Need(t, err == nil, "firefox on the PATH, for the console")
	rig.Need(t, os.Getuid() == 0, "root, to keep Firefox off the network")
	target, err := url.Parse(address)
	require.NoError(t, err)

	// Marionette itself turns off updates, telemetry and the like.
	profile := t.TempDir()
	cmd := exec.Command(path, "--headless", "--marionette", "--no-remote", "--profile", profile, "--width", "1440", "--height", "900")
	cmd.Env = []string{"HOME=" + profile, "TMPDIR=" + profile, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(`user_pref("dom.ipc.processPrelaunch.enabled", false);`), 0o600))

	inside := newNetwork(t)
	var listener net.Listener
	require.NoError(t, inside(func() (err error) { listener, err = net.Listen("tcp", target.Host); return err }))
	t.Cleanup(func() { listener.Close() })
	go forward(listener, target.Host)
	require.NoError(t, inside(cmd.Start))
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = cmd.Wait()
	})

	f := firefox{t: t}
	require.Eventually(t, func() bool {
		return inside(func() (err error) { f.conn, err = net.Dial("tcp", "127.0.0.1:2828"); return err }) == nil
	}, rig.CallLimit, 50*time.Millisecond, "Firefox did not start")
	t.Cleanup(func() { f.conn.Close() })
	f.replies = bufio.NewReader(f.conn)
	f.read() // its greeting
	f.call("WebDriver:NewSession", map[string]any{})
	f.navigate(address)
	return f
}

// newNetwork makes a network namespace that has only a loopback interface, and returns a function that works in it.
func newNetwork(t *testing.T) func(func() error) error {
	t.Helper()
	inside := rig.NewThread()
	rig.Need(t, inside(func() error { return unix.Unshare(unix.CLONE_NEWNET) }) == nil, "network namespaces, for Firefox")
	require.NoError(t, inside(exec.Command("ip", "link", "set", "lo", "up").Run))
	return inside
}

// forward joins each connection to the same address outside the namespace.
func forward(listener net.Listener, address string) {
	for {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("tcp", address)
		if err != nil {
			near.Close()
			continue
		}
		go func() { _, _ = io.Copy(far, near); far.Close() }()
		go func() { _, _ = io.Copy(near, far); near.Close() }()
	}
}

// read returns the next message, which comes as LENGTH:JSON.
func (f firefox) read() []byte {
	f.t.Helper()
	require.NoError(f.t, f.conn.SetDeadline(time.Now().Add(rig.CallLimit)))
	var length int
	_, err := fmt.Fscanf(f.replies, "%d:", &length)
	require.NoError(f.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(f.replies, message)
	require.NoError(f.t, err)
	return message
}

// try sends a command. Its error is the browser's refusal.
func (f firefox) try(command string, parameters map[string]any) (any, error) {
	f.t.Helper()
	message, err := json.Marshal([]any{0, 0, command, parameters})
	require.NoError(f.t, err)
	_, err = fmt.Fprintf(f.conn, "%d:%s", len(message), message)
	require.NoError(f.t, err)
	reply := rig.Decode[[4]any](f.t, string(f.read()))
	if refusal, ok := reply[2].(map[string]any); ok {
		return nil, fmt.Errorf("%s: %s", command, refusal["message"])
	}
	if wrapped, ok := reply[3].(map[string]any); ok && len(wrapped) == 1 {
		return wrapped["value"], nil
	}
	return reply[3], nil
}

func (f firefox) call(command string, parameters map[string]any) any {
	f.t.Helper()
	value, err := f.try(command, parameters)
	require.NoError(f.t, err)
	return value
}

func (f firefox) navigate(address string) {
	f.t.Helper()
	f.call("WebDriver:Navigate", map[string]any{"url": address})
}

// eval returns an expression's value, as JSON decodes it.
func (f firefox) eval(format string, args ...any) any {
	f.t.Helper()
	return f.call("WebDriver:ExecuteScript", map[string]any{"script": "return " + fmt.Sprintf(format, args...)})
}

// until waits for an expression to be true, also while the page loads anew.
func (f firefox) until(format string, args ...any) {
	f.t.Helper()
	script := "return !!(" + fmt.Sprintf(format, args...) + ")"
	for deadline := time.Now().Add(rig.Patience); ; time.Sleep(30 * time.Millisecond) {
		value, err := f.try("WebDriver:ExecuteScript", map[string]any{"script": script})
		if value == any(true) {
			return
		}
		if time.Now().After(deadline) {
			f.t.Fatalf("never true (%v): %s\nThe page says:\n%.3000s", err, script, f.eval("document.body.innerText"))
		}
	}
}

// shows waits until an element is visible and has each text in it.
func (f firefox) shows(selector string, texts ...string) {
	f.t.Helper()
	awaitShown(f.t, f.until, selector, texts)
}

func (f firefox) click(selector string) {
	f.t.Helper()
	f.until("%[1]s?.checkVisibility() && !%[1]s.disabled", find(selector))
	for _, id := range f.eval("%s", find(selector)).(map[string]any) {
		f.call("WebDriver:ElementClick", map[string]any{"id": id})
	}
}

// press types into whatever has the focus.
func (f firefox) press(keys string) {
	f.t.Helper()
	var actions []map[string]string
	for key := range strings.SplitSeq(keys, "") {
		actions = append(actions, map[string]string{"type": "keyDown", "value": key})
		if key != foxShift && key != foxControl {
			actions = append(actions, map[string]string{"type": "keyUp", "value": key})
		}
	}
	f.call("WebDriver:PerformActions", map[string]any{"actions": []any{map[string]any{"type": "key", "id": "keyboard", "actions": actions}}})
	f.call("WebDriver:ReleaseActions", map[string]any{})
}
