package e2b

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

func processProcedures() []procedure {
	const service = "/process.Process/"
	return []procedure{
		serverStream(service+"Start", startProcess),
		serverStream(service+"Connect", connectProcess),
		unary(service+"List", listProcesses),
		unary(service+"SendInput", onProcess(sendInput)),
		unary(service+"CloseStdin", onProcess(closeStdin)),
		unary(service+"SendSignal", onProcess(sendSignal)),
		unary(service+"Update", onProcess(resize)),
		clientStream(service+"StreamInput", streamInput),
	}
}

func startProcess(r *compat.Request, in *startRequest, out *connect.ServerStream[processResponse]) error {
	command := core.Command{
		Args: append([]string{in.Process.Cmd}, in.Process.Args...), Env: in.Process.Envs, Dir: in.Process.Cwd, Tag: in.Tag,
		// Old SDKs send no choice, and expect an open input.
		Stdin: in.PTY == nil && !isFalse(in.Stdin), Terminal: in.PTY.size(),
	}
	wait := approvalWait
	// The library has checked this header. The call's deadline would be another duration for each try of one command.
	if ms, _ := strconv.ParseInt(r.Header.Get("Connect-Timeout-Ms"), 10, 64); ms > 0 {
		command.Timeout = time.Duration(ms) * time.Millisecond
		wait = min(wait, command.Timeout/4*3)
	}
	command.Ask = waitForApproval(wait)
	watcher, err := r.Session.StartCommand(r.Context(), command)
	if err != nil {
		return err
	}
	return follow(r.Context(), watcher, out)
}

func connectProcess(r *compat.Request, in *processRequest, out *connect.ServerStream[processResponse]) error {
	pid, err := in.Process.find(r.Session)
	if err != nil {
		return err
	}
	watcher, err := r.Session.WatchCommand(pid)
	if err != nil {
		return err
	}
	return follow(r.Context(), watcher, out)
}

// follow sends a command's events until it ends.
func follow(ctx context.Context, watcher core.CommandWatcher, out *connect.ServerStream[processResponse]) error {
	defer watcher.Close()
	info := watcher.Info()
	for event := (processEvent{Start: &selector{PID: info.PID}}); ; {
		if err := out.Send(&processResponse{event}); err != nil || event.End != nil {
			return err
		}
		next, quiet, err := nextOrQuiet(ctx, watcher.Next)
		switch {
		case err != nil:
			return err
		case quiet:
			event = processEvent{KeepAlive: &empty{}}
		case next.Exit != nil && next.Exit.TimedOut:
			return connect.NewError(connect.CodeDeadlineExceeded, fmt.Errorf("the command was killed after its timeout of %s", info.Timeout))
		case next.Exit != nil:
			event = processEvent{End: endOf(*next.Exit)}
		case info.Terminal != nil:
			event = processEvent{Data: &streams{PTY: next.Stdout}}
		default:
			event = processEvent{Data: &streams{Stdout: next.Stdout, Stderr: next.Stderr}}
		}
	}
}

// endOf words an exit as envd does. The SDKs use Error as the message of their exception.
func endOf(exit core.CommandExit) *processEnd {
	end := &processEnd{ExitCode: exit.Code, Exited: true, Status: fmt.Sprint("exit status ", exit.Code)}
	if exit.Signal != "" {
		end = &processEnd{ExitCode: -1, Status: "signal: " + exit.Signal}
	}
	if end.ExitCode != 0 {
		end.Error = end.Status
	}
	return end
}

func listProcesses(r *compat.Request, _ *empty) (out processList, err error) {
	all, err := r.Session.Commands()
	for _, c := range all {
		out.Processes = append(out.Processes, processInfo{selector{c.PID, c.Tag}, processConfig{c.Args[0], c.Args[1:], c.Env, c.Dir}})
	}
	return out, err
}

func (s selector) find(session core.AwakeSession) (pid int, err error) {
	if s.Tag == "" {
		return s.PID, nil
	}
	all, err := session.Commands()
	if err != nil {
		return 0, err
	}
	for _, command := range all {
		if command.Tag == s.Tag {
			return command.PID, nil
		}
	}
	return 0, core.Errorf(core.ErrNotFound, "no running command has the tag %.80q: list the commands", s.Tag)
}

func onProcess(act func(r *compat.Request, pid int, in *processRequest) error) func(*compat.Request, *processRequest) (empty, error) {
	return func(r *compat.Request, in *processRequest) (empty, error) {
		pid, err := in.Process.find(r.Session)
		if err == nil {
			err = act(r, pid, in)
		}
		return empty{}, err
	}
}

func sendInput(r *compat.Request, pid int, in *processRequest) error {
	return r.Session.SendInput(r.Context(), pid, append(in.Input.Stdin, in.Input.PTY...))
}

func closeStdin(r *compat.Request, pid int, _ *processRequest) error {
	return r.Session.CloseInput(r.Context(), pid)
}

func sendSignal(r *compat.Request, pid int, in *processRequest) error {
	return r.Session.Signal(r.Context(), pid, strings.TrimPrefix(in.Signal, "SIGNAL_"))
}

func resize(r *compat.Request, pid int, in *processRequest) error {
	if in.PTY == nil {
		return nil
	}
	return r.Session.Resize(r.Context(), pid, *in.PTY.size())
}

func streamInput(r *compat.Request, in *connect.ClientStream[inputEvent]) (err error) {
	for pid := 0; err == nil && in.Receive(); {
		if event := in.Msg(); event.Start != nil {
			pid, err = event.Start.Process.find(r.Session)
		} else if event.Data != nil {
			err = sendInput(r, pid, event.Data)
		}
	}
	if err != nil {
		// Otherwise net/http would hold the answer back until the client has ended its stream.
		r.Writer.Header().Set("Connection", "close")
		return err
	}
	return in.Err()
}
