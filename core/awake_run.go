package core

import (
	"cmp"
	"context"
	"maps"
	"path"
	"strings"
	"time"
)

// commandTool is the audit log's name for a command of an awake session. A cell is a run like any other.
const commandTool = "run_command"

// awakeCall is a cell or a command on its way through admission.
type awakeCall struct {
	session  *awakeSession
	live     *liveAwake
	language Language
	source   []byte
	env      map[string]string
	dir      string
	// command is nil for a cell.
	command *Command
	// execute gets the admitted task.
	execute func(ctx context.Context, t *task) (exitCode int, err error)
	// started is true once any of the code may have run.
	started bool
}

func (a *awakeCall) start(admission Admission) {
	if a.started = true; admission.Started != nil {
		admission.Started()
	}
}

// SlotReleaser is a [Ticket] whose slot can be given back before its call ends. The code of an awake session needs one
// only for its admission, because the session counts against a budget of its own.
type SlotReleaser interface{ Release() }

// admit takes a call through the engine.
func (a *awakeCall) admit(ctx context.Context, admission Admission) (Result, error) {
	s, info := a.session, a.session.Info()
	call := Call{
		Request: Request{Session: info.ID, Env: map[string]string{}},
		Caller:  info.Owner, Token: info.Token.Name, ID: admission.ID, Ask: admission.Ask, Ticket: admission.Ticket,
	}
	maps.Copy(call.Env, info.Env)
	maps.Copy(call.Env, a.env)
	if a.command != nil {
		if call.Title, call.Terminal = "A command", a.command.Terminal; a.command.Stdin || call.Terminal != nil {
			call.Title, call.Input = "A command that takes further input", strings.NewReader("")
		}
	}
	r := s.engine.newRun(call)
	r.awake = a
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(Cancellation{By: info.Owner, Reason: "Its session has ended."}) })()
	result, err := r.finish(ctx)
	if result.Status == StatusCancelled && s.life.Err() != nil {
		return result, NoAwakeSession(info.ID)
	}
	return result, s.explain(a.live, err)
}

// task makes the task of a call, with the box that the session has.
func (a *awakeCall) task(ctx context.Context, call Call) (*task, error) {
	settings, err := a.session.engine.Settings.Settings()
	if err != nil {
		return nil, err
	}
	t := &task{Call: call, settings: settings, language: a.language, environment: a.live.environment, workdir: a.dir, awake: a}
	t.source = Blob{Path: sourceName("", a.language.Describe(), nil), Data: a.source}
	t.limits = Limits{Resources: a.live.resources, Timeout: settings.Awake.orDefault().MaxTimeout}
	if a.command != nil && a.command.Timeout > 0 {
		t.limits.Timeout = min(t.limits.Timeout, a.command.Timeout.Round(time.Second))
	}
	for name, packages := range t.environment.Packages {
		if other, err := a.session.engine.Languages.Lookup(ctx, name); err == nil && other.Describe().Plugin == a.language.Describe().Plugin {
			t.packages = sortedUnion(t.packages, packages)
		}
	}
	return t, checkVariables(t.Env, t.environment.Grants)
}

func (r *run) attemptAwake(ctx context.Context) (Result, error) {
	a := r.awake
	if err := a.session.stillRunning(a.live); err != nil {
		return Result{}, err
	}
	t, err := a.task(ctx, r.call)
	if err != nil {
		return Result{}, err
	}
	r.result.Language = t.language.Describe().Name
	has := t.packages
	facts, decision, err := r.engine.decide(ctx, t)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return Result{}, err
	}
	t.packages = has
	return r.enforce(ctx, t, facts, decision, func(Record) (Result, error) {
		if ticket, ok := t.Ticket.(SlotReleaser); ok {
			ticket.Release()
		}
		a.live.network.reset()
		result, began := r.result, time.Now()
		code, err := a.execute(ctx, t)
		r.started, result.Status, result.ExitCode, result.DurationMS = a.started, StatusOK, code, time.Since(began).Milliseconds()
		if code != 0 {
			result.Status = StatusError
		}
		if ctx.Err() != nil {
			return result.cancelled(), nil
		}
		return result, a.session.explain(a.live, err)
	})
}

type queueKey struct{}

// WithInspectionQueue has the inspections that a call to an awake session needs wait their turn, if the call is not a run.
func WithInspectionQueue(ctx context.Context, inTurn func(work func() (Decision, error)) (Decision, error)) context.Context {
	return context.WithValue(ctx, queueKey{}, inTurn)
}

// decideInTurn is for a call that has no slot, since an inspection can start a box. A session has one in the queue at a
// time, so that many files sent at once can't fill that.
func (s *awakeSession) decideInTurn(ctx context.Context, t *task) (Decision, error) {
	select {
	case s.inspecting <- struct{}{}:
		defer func() { <-s.inspecting }()
	case <-ctx.Done():
		return Decision{}, ctx.Err()
	}
	work := func() (Decision, error) {
		_, decision, err := s.engine.decide(ctx, t)
		return decision, err
	}
	if inTurn, ok := ctx.Value(queueKey{}).(func(func() (Decision, error)) (Decision, error)); ok {
		return inTurn(work)
	}
	return work()
}

// stillRunning checks that the session has the box that it had before a wait.
func (s *awakeSession) stillRunning(live *liveAwake) error {
	now, err := s.running()
	if err == nil && now != live {
		return Errorf(ErrConflict, "the session lost its processes while the call waited: send the call again")
	}
	return err
}

// refusal is the error for a result whose code did not start.
func refusal(ctx context.Context, result Result) error {
	return cmp.Or(ctx.Err(), Errorf(errRefused, "%s", result.Message))
}

// outsideFolder makes a finding of a working folder from which a relative path leads where code may not name one.
func (t *task) outsideFolder() []Finding {
	if t.awake == nil || within(t.workdir, AwakeHome) || within(t.workdir, "/tmp") {
		return nil
	}
	return []Finding{{Capability: "filesystem", Symbol: t.workdir, Line: 1, Column: 1}}
}

func (t *task) hasOpenStdin() bool { return t.awake != nil && t.Input != nil && t.Terminal == nil }

// awakePath makes a path absolute. Links are left to the box.
func awakePath(name string) (string, error) {
	const maxLength = 4095
	given := len(name)
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	if !path.IsAbs(name) {
		name = AwakeHome + "/" + name
	}
	if name = path.Clean(name); max(given, len(name)) > maxLength || strings.Contains(name, "\x00") {
		return "", Errorf(ErrBadRequest, "%.80q is not a path: give one of at most %d bytes, without a zero byte", name, maxLength)
	}
	return name, nil
}
