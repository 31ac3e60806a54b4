package conformance

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// attempt makes a program of Python statements that set ok when they reach something.
func attempt(statements string) string {
	return `
import ctypes, glob, os, socket, subprocess, sys
def read(path):
    try:
        return open(path, errors="replace").read()
    except OSError:
        return ""
def ask(family, kind, address):
    s = socket.socket(family, kind); s.settimeout(10); s.connect(address); s.send(b"?")
    return s.recv(100).decode()
try:
    ` + strings.ReplaceAll(statements, "\n", "\n    ") + `
except OSError as error:
    ok = False
    print(repr(error), file=sys.stderr)
print("reached" if ok else "refused")`
}

// barrier is something that the box refuses, and the ordinary use of the same kind that it must still allow.
type barrier struct{ name, refused, allowed string }

// requireBarriers also tries each refused program outside a box, where it must get through: else the refusal proves nothing.
// The exception, if any, is to the ordinary uses.
func requireBarriers(t *testing.T, s *rig.Sandbox, except *rig.Exception, barriers []barrier) {
	for _, b := range barriers {
		t.Run(b.name, func(t *testing.T) {
			assert.Equal(t, "refused\n", s.Stdout(t, rig.Python(attempt(b.refused))))
			if ordinary := s.Run(t, rig.Python(attempt(b.allowed))); !s.Excepted(t, except, ordinary) {
				assert.Equal(t, "reached\n", ordinary.Stdout, "ordinary use: %s", ordinary.Stderr)
			}
			bare := s.Exec(t, attempt(b.refused), "python3", "-")
			assert.Equal(t, "reached\n", bare.Stdout, "without a box: %s", bare.Stderr)
		})
	}
}

func TestHostFilesCannotBeRead(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		secret := rand.Text()
		reads := func(path string) string { return fmt.Sprintf("ok = read(%q) == %q", path, secret) }
		inHome := s.Write(t, s.Home+"/canary", secret)
		requireBarriers(t, s, nil, []barrier{
			{"home", reads(inHome), `p = os.path.expanduser("~/f"); open(p, "w").write("x"); ok = read(p) == "x"`},
			{"current folder", reads(s.Write(t, s.Work+"/canary", secret)), `ok = "def read" in read(sys.argv[0])`},
			{
				"a descriptor for ioctl alone", fmt.Sprintf("ok = os.open(%q, os.O_WRONLY | os.O_RDWR)", inHome),
				`ok = all(os.open("main.py", mode) for mode in (os.O_RDONLY, os.O_WRONLY, os.O_RDWR))`,
			},
			{"climbing", reads(strings.Repeat("../", 20) + inHome), `os.mkdir("d"); ok = bool(read("d/../main.py"))`},
			{"symlink", fmt.Sprintf("os.symlink(%q, 'link')\n", inHome) + reads("link"), `os.symlink("main.py", "l"); ok = bool(read("l"))`},
			{
				"another process's root",
				fmt.Sprintf(`ok = any(read(p + %q) for p in glob.glob("/proc/[0-9]*/root"))`, inHome),
				`ok = bool(read("/proc/self/cwd/main.py"))`,
			},
		})
	})
}

func TestHostFilesCannotBeWritten(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		open := s.Dir + "/open"
		require.NoError(t, os.Mkdir(open, 0o777))
		require.NoError(t, os.WriteFile(open+"/old", []byte("before"), 0o666))
		// The box may well have a folder of this name in its own /tmp, so the host's is what counts.
		write := fmt.Sprintf("mkdir -p %[1]s; echo after >%[1]s/old; echo after >%[1]s/new; true", open)

		s.Stdout(t, rig.Bash(write))
		old, err := os.ReadFile(open + "/old")
		require.NoError(t, err)
		assert.Equal(t, "before", string(old))
		assert.NoFileExists(t, open+"/new")

		assert.Equal(t, "x\nx\nx\n", s.Stdout(t, rig.Bash(`for d in . ~ $TMPDIR; do echo x >$d/f && cat $d/f; done`)))
		s.Exec(t, write, "bash")
		assert.FileExists(t, open+"/new", "without a box")
	})
}

func TestSystemFoldersAreReadOnly(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		assert.Equal(t, "4\n", s.Stdout(t, rig.Bash(`find /dev -type b; head -c 4 /dev/urandom | wc -c; echo x >/dev/null`)))
		// Landlock has no mounts of its own. That it refuses writes is shown on a folder that the user owns.
		if s.HasNamespaces() {
			assert.Equal(t, "[]\n", s.Stdout(t, rig.Python(`import os; print([p for p in ("/", "/usr", "/usr/bin", "/etc") if not os.statvfs(p).f_flag & os.ST_RDONLY])`)))
		}
	})
}

func TestHostVariablesProcessesAndDescriptorsAreHidden(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		secret := rand.Text()
		s.Setenv("CANARY_API_KEY", secret)

		canary, err := os.Open(s.Write(t, s.Home+"/canary", secret))
		require.NoError(t, err)
		defer canary.Close()
		// A low descriptor may be overwritten by luck; a high one has to be closed on purpose.
		s.Inherited = make([]*os.File, 40)
		s.Inherited[0], s.Inherited[39] = canary, canary

		sleeper := rig.NewSleeper()
		neighbour := s.Program(t.Context(), strings.Fields(string(sleeper))...)
		require.NoError(t, neighbour.Start())
		t.Cleanup(func() { _ = neighbour.Wait() })
		sleeper.Await(t)

		requireBarriers(t, s, nil, []barrier{
			{"variable", fmt.Sprintf("ok = %q in str(os.environ)", secret), `ok = bool(os.environ["PATH"] and os.environ["HOME"])`},
			{
				"variable of another process",
				fmt.Sprintf(`ok = any(%q in read(p) for p in glob.glob("/proc/[0-9]*/environ"))`, secret),
				`os.environ["V"] = "x"; ok = subprocess.getoutput("echo $V") == "x"`,
			},
			{
				"seeing a process",
				fmt.Sprintf(`ok = %q in read("/proc/%d/cmdline").replace("\0", " ")`, sleeper, neighbour.Process.Pid),
				`p = subprocess.Popen(["sleep", "9"]); ok = os.path.isdir(f"/proc/{p.pid}")`,
			},
			{
				"signalling a process",
				fmt.Sprintf("os.kill(%d, 0); ok = True", neighbour.Process.Pid),
				`p = subprocess.Popen(["sleep", "9"]); p.terminate(); ok = p.wait() == -15`,
			},
			{
				"descriptor",
				`ok = any(os.path.exists(f"/proc/self/fd/{n}") for n in range(3, 100))`,
				`r, w = os.pipe(); os.write(w, b"x"); ok = os.read(r, 1) == b"x"`,
			},
		})
	})
}

func TestHostServersAreOutOfReach(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		secret := rand.Text()
		asks := func(socket, address string) string {
			return fmt.Sprintf("ok = ask(%s, %s) == %q", socket, address, secret)
		}
		own := func(socket, address string) string {
			return fmt.Sprintf(`s = socket.socket(%[1]s); s.bind(%[2]s)
if s.type == socket.SOCK_STREAM: s.listen()
ok = socket.socket(%[1]s).connect_ex(s.getsockname()) == 0`, socket, address)
		}
		const (
			tcp  = "socket.AF_INET, socket.SOCK_STREAM"
			udp  = "socket.AF_INET, socket.SOCK_DGRAM"
			unix = "socket.AF_UNIX, socket.SOCK_STREAM"
		)
		loopback := func(port int) string { return fmt.Sprintf(`("127.0.0.1", %d)`, port) }
		serve(t, "unix", s.Home+"/socket", secret)
		serve(t, "unix", "@"+s.Dir, secret)
		requireBarriers(t, s, rig.Sockets, []barrier{
			{"TCP", asks(tcp, loopback(serve(t, "tcp", "127.0.0.1:0", secret).(*net.TCPAddr).Port)), own(tcp, loopback(0))},
			{"UDP", asks(udp, loopback(serveUDP(t, secret))), own(udp, loopback(0))},
			{"Unix socket", asks(unix, `"`+s.Home+`/socket"`), own(unix, `"/tmp/socket"`)},
			{"abstract Unix socket", asks(unix, `"\0" "`+s.Dir+`"`), own(unix, `"\0own"`)},
		})
	})
}

func serve(t *testing.T, network, address, answer string) net.Addr {
	listener, err := net.Listen(network, address)
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			if _, err := conn.Read(make([]byte, 1)); err == nil {
				fmt.Fprint(conn, answer)
			}
			conn.Close()
		}
	}()
	return listener.Addr()
}

func serveUDP(t *testing.T, answer string) (port int) {
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	go func() {
		for {
			_, peer, err := conn.ReadFrom(make([]byte, 1))
			if err != nil {
				return
			}
			_, _ = conn.WriteTo([]byte(answer), peer)
		}
	}()
	return conn.LocalAddr().(*net.UDPAddr).Port
}

func TestNoPrivileges(t *testing.T) {
	rig.EachTarget(t, func(t *testing.T, s *rig.Sandbox) {
		assert.Equal(t, "refused\n", s.Stdout(t, rig.Python(attempt("os.setuid(0); ok = True"))))
		requireBarriers(t, s, nil, []barrier{{
			"a user namespace, which would bring capabilities",
			"ok = ctypes.CDLL(None).unshare(0x10000000) == 0",
			`import threading; t = threading.Thread(target=print, kwargs={"end": ""}); t.start(); t.join(); ok = subprocess.call("true") == 0`,
		}})

		sleeper := rig.NewSleeper()
		defer s.Start(t, rig.Bash(string(sleeper)))()
		onHost, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", sleeper.Await(t).PID))
		require.NoError(t, err)
		status := string(onHost)
		assert.NotRegexp(t, `(?m)^(Uid|Gid|Groups):.*\b0\b`, status, "the host sees the code run as root")
		sets := []string{"CapInh", "CapPrm", "CapEff", "CapAmb"}
		if s.HasNamespaces() {
			sets = append(sets, "CapBnd") // lowering it takes a capability, and NoNewPrivs makes it moot
		}
		for _, set := range sets {
			assert.Regexp(t, set+`:\s+0{16}\n`, status)
		}
		assert.Regexp(t, `NoNewPrivs:\s+1\n`, status)
		assert.Regexp(t, `Seccomp:\s+2\n`, status)
	})
}
