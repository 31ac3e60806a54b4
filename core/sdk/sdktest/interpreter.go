//go:build unix

package sdktest

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"sandbox/core/sdk"
)

// replyTimeout is how long an interpreter may take over one message before the test fails.
const replyTimeout = 30 * time.Second

// interpreter is a started [sdk.Worker], as the host sees it.
type interpreter struct {
	*box
	cmd     *exec.Cmd
	socket  *os.File
	replies *bufio.Reader
}

func (b *box) boot(description *sdk.Worker, preload string) *interpreter {
	b.write(description.GetFiles()...)
	host, guest := socketPair(b.t)
	w := &interpreter{box: b, cmd: b.command(description.GetStep(), nil), socket: host, replies: bufio.NewReader(host)}
	w.cmd.ExtraFiles = []*os.File{guest}
	if preload != "" {
		w.cmd.Env = append(w.cmd.Env, "SANDBOX_PRELOAD="+preload)
	}
	check(b.t, w.cmd.Start())
	check(b.t, guest.Close())
	w.expect("ready")
	return w
}

func (w *interpreter) send(verb string, plan *sdk.RunPlan, program Program) {
	message := strings.Join(slices.Concat([]string{verb}, w.expand(plan.GetHandoff()), program.Args), "\x00")
	_, err := fmt.Fprintf(w.socket, "%d\n%s", len(message), message)
	check(w.t, err)
}

// expect reads a message and gives what follows its prefix.
func (w *interpreter) expect(prefix string) string {
	w.t.Helper()
	check(w.t, w.socket.SetReadDeadline(time.Now().Add(replyTimeout)))
	var length int64
	_, err := fmt.Fscanln(w.replies, &length)
	message, _ := io.ReadAll(io.LimitReader(w.replies, length))
	rest, found := strings.CutPrefix(string(message), prefix)
	if !found {
		_ = w.cmd.Process.Kill()
		w.t.Fatalf("the interpreter sent %q (%v): %+v", message, err, w.finish(w.cmd))
	}
	return rest
}

func socketPair(t testing.TB) (host, guest *os.File) {
	// The lock keeps a parallel test's child from inheriting the pair.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	check(t, err)
	syscall.CloseOnExec(pair[0])
	syscall.CloseOnExec(pair[1])
	check(t, syscall.SetNonblock(pair[0], true)) // Deadlines need it.
	host = os.NewFile(uintptr(pair[0]), "host")
	t.Cleanup(func() { _ = host.Close() })
	return host, os.NewFile(uintptr(pair[1]), "guest")
}

// Session is an interpreter that takes cells. It ends with the test.
type Session struct {
	toolchain   Toolchain
	interpreter *interpreter
	cells       uint32
}

// Open starts a session.
func (tc Toolchain) Open(t testing.TB) *Session {
	t.Helper()
	w := tc.newBox(t, Program{}).boot(tc.Language.GetWorker(), "")
	t.Cleanup(func() { _ = w.cmd.Wait() }) // The test's context has killed it.
	return &Session{toolchain: tc, interpreter: w}
}

// Switch has the following cells planned as another language that shares the interpreter.
func (s *Session) Switch(tc Toolchain) { s.toolchain = tc }

// Run runs the program as the next cell.
func (s *Session) Run(program Program) Outcome {
	s.interpreter.t.Helper()
	s.begin(program)
	return s.end()
}

// Interrupt runs code as the next cell, and sends SIGINT once it has printed something. Like the host, it sends another
// after a second.
func (s *Session) Interrupt(code string) Outcome {
	s.interpreter.t.Helper()
	s.begin(Program{Code: code})
	for start := time.Now(); time.Since(start) < replyTimeout; time.Sleep(5 * time.Millisecond) {
		if printed, err := s.interpreter.stdout.Stat(); err != nil || printed.Size() > 0 {
			break
		}
	}
	s.Signal(os.Interrupt)
	defer time.AfterFunc(time.Second, func() { _ = s.interpreter.cmd.Process.Signal(os.Interrupt) }).Stop()
	return s.end()
}

// Signal signals the interpreter.
func (s *Session) Signal(signal os.Signal) {
	check(s.interpreter.t, s.interpreter.cmd.Process.Signal(signal))
}

func (s *Session) begin(program Program) {
	s.cells++
	req := s.toolchain.request(program)
	req.Cell = s.cells
	plan := s.toolchain.plan(s.interpreter.t, req)
	s.interpreter.put(program, plan.GetFiles()...)
	s.interpreter.send("cell", plan, program)
}

func (s *Session) end() Outcome {
	s.interpreter.t.Helper()
	code, err := strconv.Atoi(s.interpreter.expect("done\x00"))
	check(s.interpreter.t, err)
	return s.interpreter.collect(code)
}

// Result is the text of the value that a cell ended with.
func (o Outcome) Result() string {
	for name, text := range o.Outputs {
		if strings.HasSuffix(name, "-result.txt") {
			return text
		}
	}
	return ""
}

// Cell is code and what it must give. Stderr is a part of that stream; without one, the stream must be empty.
type Cell struct {
	Code, Result, Stdout, Stderr string
	Exit                         int
}

// Expect runs the cells in order. None may show a frame of the interpreter's.
func (s *Session) Expect(cells []Cell) {
	s.interpreter.t.Helper()
	for _, want := range cells {
		outcome := s.Run(Program{Code: want.Code})
		got := Cell{Code: want.Code, Result: outcome.Result(), Stdout: outcome.Stdout, Stderr: outcome.Stderr, Exit: outcome.ExitCode}
		if want.Stderr != "" && strings.Contains(got.Stderr, want.Stderr) && !strings.Contains(got.Stderr, sdk.SupportDir) {
			got.Stderr = want.Stderr
		}
		if got != want {
			s.interpreter.t.Errorf("\nwant %#v\n got %#v", want, got)
		}
	}
}
