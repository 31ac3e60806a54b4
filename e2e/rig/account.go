package rig

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// User is who runs sandbox.
type User struct {
	Name string
	UID  int
}

// Root is the superuser. Tests that don't run as root skip it.
var Root = User{"root", 0}

// Ordinary is whoever runs the tests or, if that is root, a uid that nothing else uses.
func Ordinary() User {
	if os.Getuid() != 0 {
		return User{"user", os.Getuid()}
	}
	return User{"user", 61234}
}

// EachUser runs test as root and as an ordinary user, with a new account for each.
func EachUser(t *testing.T, test func(*testing.T, *Account)) {
	t.Parallel()
	for _, user := range []User{Root, Ordinary()} {
		t.Run(user.Name, func(t *testing.T) {
			t.Parallel()
			test(t, NewAccount(t, user))
		})
	}
}

// Account is a user who has just installed sandbox. A test may change its fields before it starts a command.
type Account struct {
	User
	// Dir holds the other folders.
	Dir string
	// Bin has the account's own links to the programs, by which its processes are known.
	Bin             string
	Home, Tmp, Work string
	// State is SANDBOX_HOME. It does not exist at first.
	State string
	Env   []string
	// Inherited are open in every command, from descriptor 3 on.
	Inherited []*os.File
	// Wrapper is a command line that starts every command.
	Wrapper []string

	groups []uint32
	image  string
}

// NewAccount makes an account. The test fails if, at its end, a process or a temporary file of sandbox remains.
func NewAccount(t *testing.T, user User) *Account {
	t.Helper()
	Need(t, os.Getuid() == 0 || user != Root, "root, to test sandbox as root")
	dir, err := os.MkdirTemp(scratch, "") //nolint:usetesting // Other users can't enter t.TempDir.
	require.NoError(t, err)
	require.NoError(t, os.Chmod(dir, 0o755))
	a := &Account{
		User: user, Dir: dir,
		Bin: dir + "/bin", Home: dir + "/home", Tmp: dir + "/tmp", Work: dir + "/work", State: dir + "/home/.sandbox",
	}
	for _, folder := range []string{a.Home, a.Tmp, a.Work} {
		require.NoError(t, os.Mkdir(folder, 0o755))
		require.NoError(t, a.Own(folder))
	}
	require.NoError(t, os.Mkdir(a.Bin, 0o755))
	for _, program := range glob(scratch + "/sandbox*") {
		require.NoError(t, os.Link(program, filepath.Join(a.Bin, filepath.Base(program))))
	}
	// The system's toolchains come first: any user can run them, and finding them costs no version manager's start-up.
	a.Env = []string{"HOME=" + a.Home, "TMPDIR=" + a.Tmp, "LANG=C.UTF-8"}
	a.Setenv("PATH", "/usr/bin:/bin:"+os.Getenv("PATH"))
	require.NoError(t, os.Mkdir(a.clients(), 0o755))
	require.NoError(t, os.Symlink("/usr/bin/false", a.clients()+"/claude"))
	// No test may use one of the machine's Docker daemons by accident.
	a.Setenv("DOCKER_HOST", "unix://"+dir+"/no-engine")
	// Nor its systemd, except in the virtual machine that the tests started.
	if !InVM {
		a.Setenv("DBUS_SESSION_BUS_ADDRESS", "unix:path="+dir+"/no-bus")
	}
	// Each new home would compile Go's library for doctor's greeting. Tests that want Go name it.
	a.Setenv("SANDBOX_GO", dir+"/no-go")
	// It would also start a JVM to find the JDK, and two more for the greeting.
	a.Setenv("SANDBOX_JAVA", dir+"/no-java")
	t.Cleanup(func() {
		defer os.RemoveAll(dir)
		Vanishes(t, "processes", a.Processes)
		Vanishes(t, "temporary files", a.TemporaryFiles)
	})
	return a
}

// TemporaryFiles lists the account's TMPDIR.
func (a *Account) TemporaryFiles() []string { return glob(a.Tmp + "/*") }

// glob is for patterns that are known to be well formed.
func glob(pattern string) []string {
	matches, _ := filepath.Glob(pattern)
	return matches
}

// Own gives a tree to the account's user.
func (a *Account) Own(root string) error {
	return filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, a.UID, -1)
	})
}

// Write saves a file that the user owns and anyone can read and run, and returns its path.
func (a *Account) Write(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, a.write(path, []byte(content)))
	return path
}

func (a *Account) write(path string, content []byte) error {
	top := path
	for !exists(filepath.Dir(top)) {
		top = filepath.Dir(top)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	syscall.ForkLock.RLock() // A child that another test forks meanwhile would keep the file open, and so from being executed.
	defer syscall.ForkLock.RUnlock()
	if err := os.WriteFile(path, content, 0o755); err != nil {
		return err
	}
	return a.Own(top)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Configure writes config.toml.
func (a *Account) Configure(t *testing.T, toml string) {
	t.Helper()
	a.Write(t, a.State+"/config.toml", a.withImages(toml))
	require.NoError(t, os.Chmod(a.State, 0o700))
}

// Setenv sets a variable for later commands. On any PATH, the account's stand-in for Claude Code hides the machine's.
func (a *Account) Setenv(name, value string) {
	if name == "PATH" {
		value = a.clients() + ":" + value
	}
	a.Env = append(a.Env, name+"="+value)
}

func (a *Account) clients() string { return a.Dir + "/clients" }

// FakeClaude makes `claude` a shell script. Until then it only fails.
func (a *Account) FakeClaude(t *testing.T, script string) {
	t.Helper()
	require.NoError(t, os.Remove(a.clients()+"/claude"))
	a.Write(t, a.clients()+"/claude", "#!/bin/sh\n"+script+"\n")
}

// Program prepares any program to run as the user, in Work. Cancelling ctx is Ctrl-C.
func (a *Account) Program(ctx context.Context, argv ...string) *exec.Cmd {
	// env looks the program up on the account's PATH, not the test's.
	cmd := exec.CommandContext(ctx, "/usr/bin/env", slices.Concat(a.Wrapper, argv)...)
	cmd.Dir, cmd.Env, cmd.ExtraFiles = a.Work, slices.Clone(a.Env), a.Inherited
	// As in a shell, a command has its own process group, and Ctrl-C reaches all of it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = Patience
	if a.UID != os.Getuid() {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(a.UID), Gid: uint32(a.UID), Groups: a.groups}
	}
	return cmd
}

// Command prepares sandbox with the given arguments.
func (a *Account) Command(ctx context.Context, args ...string) *exec.Cmd {
	return a.Program(ctx, append([]string{a.Bin + "/sandbox"}, args...)...)
}

// Output is how a program ended.
type Output struct {
	Stdout, Stderr string
	ExitCode       int
}

// CLI runs sandbox to its end, with no stdin.
func (a *Account) CLI(t *testing.T, args ...string) Output {
	t.Helper()
	return a.Exec(t, "", append([]string{a.Bin + "/sandbox"}, args...)...)
}

// Exec runs any program to its end, unconfined.
func (a *Account) Exec(t *testing.T, stdin string, argv ...string) Output {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), CallLimit)
	defer cancel()
	out, err := capture(a.Program(ctx, argv...), stdin)
	require.NoError(t, err)
	return out
}

func capture(cmd *exec.Cmd, stdin string) (Output, error) {
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if stdin != "" {
		cmd.Stdin = strings.NewReader(stdin)
	}
	err := cmd.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); exited {
		err = nil
	}
	return Output{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}, err
}

// ForbidUserNamespaces runs later commands in a user namespace of their own, in which no other can be made.
func (a *Account) ForbidUserNamespaces(t *testing.T) {
	t.Helper()
	a.Wrapper = []string{
		"unshare", "--map-current-user", "--keep-caps", "sh", "-c",
		`echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"`, "sh",
	}
	Need(t, a.Exec(t, "", "true").ExitCode == 0, "unshare and setpriv from util-linux, to turn user namespaces off")
	require.NotZero(t, a.Exec(t, "", "unshare", "--user", "true").ExitCode, "user namespaces still work")
}
