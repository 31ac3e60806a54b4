package core

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// inputTool is the audit log's name for input to a command.
const inputTool = "send_input"

const (
	maxCommands = 128
	// maxScript is the most that Linux passes as one argument.
	maxScript = 128*KiB - 1
)

// runningCommand is a command of a live session.
type runningCommand struct {
	info    CommandInfo
	process AwakeProcess
	// admitted is its task, and closed is set once its input has been closed.
	admitted *task
	closed   atomic.Bool
	// input keeps what is sent in order.
	input chan struct{}

	mu       sync.Mutex
	watchers []*commandWatcher
	// ended is closed once exit and err are set.
	ended chan struct{}
	exit  CommandExit
	err   error
}

// scriptOf gives the script that runs a command, and the source that is inspected for it. No shell is a login shell, because
// a profile is code that nobody has inspected, and Debian's resets PATH. A shell without a script has only its input to judge.
func scriptOf(args []string) (script string, source []byte) {
	rest := args[1:]
	isShell := slices.Contains([]string{ShellLanguage, "/bin/" + ShellLanguage, "/usr/bin/" + ShellLanguage}, args[0])
	for isShell && len(rest) > 0 && slices.Contains([]string{"-l", "--login", "-i"}, rest[0]) {
		rest = rest[1:]
	}
	if isShell && len(rest) == 2 && (rest[0] == "-c" || rest[0] == "-lc") {
		source = CleanText([]byte(rest[1]))
		return string(source), source
	}
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = ShellQuote(arg)
	}
	line := strings.Join(words, " ")
	if isShell && len(rest) == 0 {
		return `exec "$BASH"`, []byte("# " + line + "\n")
	}
	// Without exec, a first word such as a=/b would be inspected as an assignment.
	script = "exec -- " + line
	return script, []byte(script)
}

// StartCommand implements [AwakeCommands].
func (s *awakeSession) StartCommand(ctx context.Context, command Command) (CommandWatcher, error) {
	a, script, err := s.commandCall(ctx, command)
	if err != nil {
		return nil, err
	}
	started, refused := make(chan *commandWatcher, 1), make(chan error, 1)
	// The caller's context counts only until the program has started.
	detached, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	detach := context.AfterFunc(ctx, func() { cancel(context.Cause(ctx)) })
	a.execute = func(ctx context.Context, t *task) (int, error) {
		if err := s.stillRunning(a.live); err != nil || !detach() {
			return 0, cmp.Or(err, context.Canceled)
		}
		merged := *a.command
		merged.Env = t.Env
		process, err := a.live.box.Start(ctx, a.language, script, merged)
		if err != nil {
			return 0, err
		}
		c := &runningCommand{info: CommandInfo{command, process.PID()}, process: process, admitted: t, input: make(chan struct{}, 1), ended: make(chan struct{})}
		c.info.Admission = Admission{}
		watcher, _ := c.watch() // it is the first
		s.mu.Lock()
		a.live.commands[c.info.PID] = c
		s.mu.Unlock()
		a.start(command.Admission)
		started <- watcher
		return s.awaitCommand(a.live, c)
	}
	s.all.busy.Go(func() {
		defer cancel(nil)
		result, err := a.admit(detached, command.Admission)
		if !a.started {
			refused <- cmp.Or(err, refusal(ctx, result))
		}
	})
	select {
	case watcher := <-started:
		return watcher, nil
	case err := <-refused:
		return nil, err
	}
}

func (s *awakeSession) commandCall(ctx context.Context, command Command) (a *awakeCall, script string, err error) {
	a = &awakeCall{session: s, env: command.Env, command: &command}
	if a.live, err = s.running(); err != nil {
		return nil, "", err
	}
	if len(command.Args) == 0 || command.Args[0] == "" || slices.ContainsFunc(command.Args, func(arg string) bool { return strings.Contains(arg, "\x00") }) {
		return nil, "", Errorf(ErrBadRequest, "the command is empty or has a zero byte: give a program to run")
	}
	if script, a.source = scriptOf(command.Args); Size(len(script)+len(command.Tag)) > maxScript || Size(len(strings.Join(command.Args, " "))) > 2*maxScript {
		return nil, "", Errorf(ErrBadRequest, "the command is longer than the limit of %s: write it to a file, and run that", maxScript+1)
	}
	if command.Dir, err = awakePath(command.Dir); err != nil {
		return nil, "", err
	}
	a.dir = command.Dir
	if running, _ := s.Commands(); len(running) >= maxCommands {
		return nil, "", Errorf(ErrBusy, "the session has the most commands running that it may (%d): wait for some, or kill them", maxCommands)
	}
	a.language, err = s.engine.Languages.Lookup(ctx, ShellLanguage)
	return a, script, err
}

// awaitCommand passes on a command's output, and enforces its timeout.
func (s *awakeSession) awaitCommand(live *liveAwake, c *runningCommand) (exitCode int, err error) {
	var timedOut atomic.Bool
	if c.info.Timeout > 0 {
		defer time.AfterFunc(c.info.Timeout, func() {
			timedOut.Store(true)
			_ = c.process.Signal(s.life, "SIGKILL") // it may have ended
		}).Stop()
	}
	c.exit, err = c.process.Wait(commandStream{c, live, false}, commandStream{c, live, true})
	c.exit.TimedOut, c.err = timedOut.Load() && c.exit.Signal != "", s.explain(live, err)
	s.mu.Lock()
	if live.commands[c.info.PID] == c {
		delete(live.commands, c.info.PID)
	}
	s.mu.Unlock()
	close(c.ended)
	return c.exit.Code, c.err
}

// commandStream writes to the command's watchers, at the pace of the slowest.
type commandStream struct {
	command  *runningCommand
	live     *liveAwake
	isStderr bool
}

func (w commandStream) Write(data []byte) (int, error) {
	w.command.mu.Lock()
	watchers := slices.Clone(w.command.watchers)
	w.command.mu.Unlock()
	if len(watchers) == 0 {
		time.Sleep(UnreadOutputPause)
	}
	for _, watcher := range watchers {
		event := CommandEvent{Stdout: bytes.Clone(data)}
		if w.isStderr {
			event = CommandEvent{Stderr: event.Stdout}
		}
		select {
		case watcher.events <- event:
		case <-watcher.closed:
		case <-w.live.box.Done():
		}
	}
	return len(data), nil
}

// commandWatcher implements [CommandWatcher].
type commandWatcher struct {
	command *runningCommand
	events  chan CommandEvent
	closed  chan struct{}
}

func (c *runningCommand) watch() (*commandWatcher, error) {
	const maxWatchers = 16
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.watchers) >= maxWatchers {
		return nil, Errorf(ErrBusy, "the command has the most readers allowed (%d): disconnect one", maxWatchers)
	}
	w := &commandWatcher{command: c, events: make(chan CommandEvent, 1), closed: make(chan struct{})}
	c.watchers = append(c.watchers, w)
	return w, nil
}

func (w *commandWatcher) Info() CommandInfo { return w.command.info }

func (w *commandWatcher) Next(ctx context.Context) (CommandEvent, error) {
	select {
	case event := <-w.events:
		return event, nil
	case <-ctx.Done():
		return CommandEvent{}, ctx.Err()
	case <-w.command.ended:
	}
	select {
	case event := <-w.events:
		return event, nil
	default:
	}
	if err := w.command.err; err != nil {
		return CommandEvent{}, err
	}
	return CommandEvent{Exit: new(w.command.exit)}, nil
}

func (w *commandWatcher) Close() {
	c := w.command
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.Index(c.watchers, w); i >= 0 {
		c.watchers = slices.Delete(c.watchers, i, i+1)
		close(w.closed)
	}
}

// Commands implements [AwakeCommands].
func (s *awakeSession) Commands() ([]CommandInfo, error) {
	live, err := s.running()
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	infos := []CommandInfo{}
	for _, pid := range slices.Sorted(maps.Keys(live.commands)) {
		infos = append(infos, live.commands[pid].info)
	}
	return infos, nil
}

func (s *awakeSession) withCommand(pid int, use func(*runningCommand) error) error {
	live, err := s.running()
	if err != nil {
		return err
	}
	s.mu.Lock()
	c := live.commands[pid]
	s.mu.Unlock()
	if c == nil {
		return Errorf(ErrNotFound, "the session has no running command with the process id %d", pid)
	}
	return s.explain(live, use(c))
}

// WatchCommand implements [AwakeCommands].
func (s *awakeSession) WatchCommand(pid int) (watcher CommandWatcher, err error) {
	err = s.withCommand(pid, func(c *runningCommand) error {
		w, err := c.watch()
		if err == nil {
			watcher = w
		}
		return err
	})
	return watcher, err
}

// SendInput implements [AwakeCommands]. Only the size is recorded, because a digest would give a single key away.
func (s *awakeSession) SendInput(ctx context.Context, pid int, data []byte) error {
	return s.withCommand(pid, func(c *runningCommand) error {
		if c.admitted.Input == nil || c.closed.Load() {
			return Errorf(ErrConflict, "the command's input is closed: start the command with stdin open")
		}
		select {
		case c.input <- struct{}{}:
			defer func() { <-c.input }()
		case <-ctx.Done():
			return ctx.Err()
		}
		decision, mode, err := s.decideInput(ctx, c.admitted)
		if err != nil {
			return err
		}
		record, _ := s.newRecord(inputTool, fmt.Sprintf("%d bytes to process %d", len(data), pid)) // the settings were just read
		record.RunID, record.Mode = c.admitted.ID, mode
		if err := s.engine.Audit.Append(record.decided(decision)); err != nil {
			return Errorf(ErrUnavailable, "the input was not sent, because it could not be recorded: %w", err)
		}
		if decision.Verdict != Allow {
			return Errorf(errRefused, "%s", sentences(decision.Reasons...))
		}
		return c.process.SendInput(ctx, data)
	})
}

// decideInput lets a command's admission cover its input until the mode or the rules change. The policy is then asked again.
func (s *awakeSession) decideInput(ctx context.Context, admitted *task) (Decision, Mode, error) {
	settings, err := s.engine.Settings.Settings()
	if err != nil || settings.Mode == admitted.settings.Mode && fmt.Sprint(settings.Rules) == fmt.Sprint(admitted.settings.Rules) {
		return Decision{Verdict: Allow}, settings.Mode, err
	}
	t := *admitted
	t.settings = settings
	decision, err := s.decideInTurn(ctx, &t)
	if decision.Verdict == Ask {
		decision.Verdict, decision.Reasons = Deny, append(decision.Reasons, "The settings have changed since the command started: start it again.")
	}
	return decision, settings.Mode, err
}

// CloseInput implements [AwakeCommands].
func (s *awakeSession) CloseInput(ctx context.Context, pid int) error {
	return s.withCommand(pid, func(c *runningCommand) error {
		if c.info.Terminal != nil {
			return Errorf(ErrBadRequest, "a terminal's input can't be closed: send it Ctrl-D")
		}
		c.closed.Store(true)
		return c.process.CloseInput(ctx)
	})
}

// Signal implements [AwakeCommands].
func (s *awakeSession) Signal(ctx context.Context, pid int, name string) error {
	return s.withCommand(pid, func(c *runningCommand) error {
		// A kill only stops code, so it goes ahead without its record.
		if err := s.record(fmt.Sprintf("%.20s to process %d", name, pid), ""); err != nil && name != "SIGKILL" {
			return err
		}
		return c.process.Signal(ctx, name)
	})
}

// Resize implements [AwakeCommands].
func (s *awakeSession) Resize(ctx context.Context, pid int, size WindowSize) error {
	return s.withCommand(pid, func(c *runningCommand) error {
		if c.info.Terminal == nil {
			return Errorf(ErrBadRequest, "the command has no terminal to resize")
		}
		return c.process.Resize(ctx, size)
	})
}
