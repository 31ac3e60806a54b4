package projects

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"sandbox/e2e/rig"
)

// terminal is a user's terminal, with sandbox exec in its foreground.
type terminal struct {
	t            *testing.T
	cmd          *exec.Cmd
	master, peer *os.File
	modes        *unix.Termios
	// unread is the output that no expectation has matched yet.
	unread string
}

func (p *project) atTerminal(t *testing.T, args ...string) *terminal {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	master, err := unix.Open("/dev/ptmx", flags|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	require.NoError(t, unix.IoctlSetPointerInt(master, unix.TIOCSPTLCK, 0))
	peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(master), unix.TIOCGPTPEER, flags)
	require.Zero(t, errno)
	term := &terminal{t: t, master: os.NewFile(uintptr(master), "master"), peer: os.NewFile(peer, "peer")}
	t.Cleanup(func() { _, _ = term.master.Close(), term.peer.Close() })
	term.resize(31, 97)
	term.modes = term.currentModes()

	term.cmd = p.Command(t.Context(), append([]string{"exec"}, args...)...)
	term.cmd.Stdin, term.cmd.Stdout, term.cmd.Stderr = term.peer, term.peer, term.peer
	term.cmd.SysProcAttr.Setpgid, term.cmd.SysProcAttr.Setsid, term.cmd.SysProcAttr.Setctty = false, true, true
	require.NoError(t, term.cmd.Start())
	return term
}

func (term *terminal) currentModes() *unix.Termios {
	modes, err := unix.IoctlGetTermios(int(term.peer.Fd()), unix.TCGETS)
	require.NoError(term.t, err)
	return modes
}

func (term *terminal) resize(rows, columns uint16) {
	require.NoError(term.t, unix.IoctlSetWinsize(int(term.peer.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: rows, Col: columns}))
}

// expect types the keys and waits for output that matches the pattern. It gives the output up to there.
func (term *terminal) expect(keys, pattern string) string {
	term.t.Helper()
	_, err := term.master.WriteString(keys)
	require.NoError(term.t, err)
	require.NoError(term.t, term.master.SetReadDeadline(time.Now().Add(rig.Patience)))
	for wanted, buf := regexp.MustCompile(pattern), make([]byte, 1<<16); ; {
		if match := wanted.FindStringIndex(term.unread); match != nil {
			read := term.unread[:match[1]]
			term.unread = term.unread[match[1]:]
			return read
		}
		n, err := term.master.Read(buf)
		require.NoError(term.t, err, "waiting for %q in %q", pattern, term.unread)
		term.unread += string(buf[:n])
	}
}

// exits checks the exit code, and that the terminal is as it was.
func (term *terminal) exits(code int) {
	term.t.Helper()
	_ = term.cmd.Wait() // the exit code is checked
	assert.Equal(term.t, code, term.cmd.ProcessState.ExitCode())
	assert.Equal(term.t, term.modes, term.currentModes())
}

func TestAnInteractiveShell(t *testing.T) {
	each(t, withDocker(bothUsers()...), func(t *testing.T, p *project) {
		term := p.atTerminal(t, "--", "env", "PS1=ready> ", "bash", "--norc")
		term.expect("", "ready> ")
		term.expect("stty size >/dev/tty; tty\r", `31 97\r\n/dev/pts/0\r\n`)
		term.expect("sh -c 'echo $((1+1))nd; until [ \"$(stty size)\" = \"40 120\" ]; do sleep 0.05; done; echo $((1+2))rd; exec sleep 60'\r", "2nd")
		term.resize(40, 120)
		term.expect("", "3rd")
		term.expect("\x1a", `(?s)Stopped.*ready> `)
		term.expect("bg; jobs\r", `(?s)Running.*ready> `)
		term.expect("sh -c 'echo $((2+2))th; exec sleep 60'\r", "4th")
		term.expect("\x03", "ready> ")
		term.expect("echo code $?; touch new; exit 5\r", `(?s)code 130.*added +new`)
		term.exits(5)
	})
}

func TestTheTerminalIsRestored(t *testing.T) {
	p := asUser(t)
	const script = `stty raw; printf '\033[?25l'; echo ready; exec sleep 60`
	for signal, code := range map[syscall.Signal]int{syscall.SIGTERM: 143, syscall.SIGHUP: 129, syscall.SIGQUIT: 131} {
		term := p.atTerminal(t, "--", "sh", "-c", script)
		term.expect("", "ready")
		assert.NotEqual(t, term.modes, term.currentModes())
		require.NoError(t, term.cmd.Process.Signal(signal))
		term.expect("", `\x1b\[\?25h`)
		term.exits(code)
	}
	p.atTerminal(t, "--timeout", "1s", "--", "sh", "-c", script).exits(124)

	term := p.atTerminal(t, "--", "seq", "30000")
	assert.Equal(t, 30000, strings.Count(term.expect("", `\x1b`), "\r\n"), "no output is lost at the end")
	term.exits(0)
	term = p.atTerminal(t, "--", "absent")
	term.expect("", "install it first")
	term.exits(127)
}

func TestWithoutATerminalTheUsersIsOutOfReach(t *testing.T) {
	term := asUser(t).atTerminal(t, "--no-tty", "--", "sh", "-c", `read -r line; [ -t 0 ] || [ -t 1 ] || [ -t 2 ] || (: >/dev/tty) || echo "no terminal: $line"`)
	term.expect("typed\n", "no terminal: typed")
	term.exits(0)
}
