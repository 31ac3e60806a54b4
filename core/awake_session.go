package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"
)

// awakeSession implements [AwakeSession].
type awakeSession struct {
	engine   *Engine
	executor AwakeExecutor
	all      *AwakeSessions
	id       SessionID
	// life ends when the session is killed.
	life context.Context
	end  context.CancelFunc
	// used is the memory that the session counts for. It is zero without a box.
	used atomic.Int64
	// inspecting is full while a file or an input is being decided on.
	inspecting chan struct{}

	// transition is held while the session starts, pauses, resumes or ends. It comes before the other locks.
	transition sync.Mutex
	// stored is true if its files were saved at some time.
	stored bool

	mu   sync.Mutex
	info AwakeInfo
	// live is nil for a paused session that has only its stored files.
	live  *liveAwake
	timer *time.Timer
}

// liveAwake is what lasts as long as one box. The session's lock guards its contexts and commands.
type liveAwake struct {
	box         AwakeBox
	environment Environment
	resources   Resources
	network     *connectionLog
	contexts    []*cellContext
	commands    map[int]*runningCommand
}

func (e *Engine) newAwakeSession(all *AwakeSessions, info AwakeInfo) *awakeSession {
	s := &awakeSession{engine: e, all: all, id: SessionID{Owner: info.Owner, Name: info.ID}, info: info, inspecting: make(chan struct{}, 1)}
	s.executor, _ = e.Executor.(AwakeExecutor)
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// Info implements [AwakeSession].
func (s *awakeSession) Info() AwakeInfo {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}

// exists is false while the session is being made, and once it has been killed.
func (s *awakeSession) exists() bool { return s.life.Err() == nil && !s.Info().Ends.IsZero() }

// running gives the box of a session that is neither paused nor gone.
func (s *awakeSession) running() (*liveAwake, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.life.Err() != nil:
		return nil, NoAwakeSession(s.id.Name)
	case s.info.Paused || s.live == nil:
		return nil, ErrPaused
	}
	return s.live, nil
}

// explain replaces the error of a call whose box went away under it.
func (s *awakeSession) explain(live *liveAwake, err error) error {
	if err == nil {
		return nil
	}
	select {
	case <-s.life.Done():
	case <-live.box.Done():
		if s.Info().Paused {
			return ErrPaused
		}
	default:
		return err
	}
	return NoAwakeSession(s.id.Name)
}

// open gives the session a box, and starts its timeout. It needs the transition lock.
func (s *awakeSession) open(ctx context.Context, event string, timeout time.Duration) error {
	settings, err := s.engine.Settings.Settings()
	if err != nil {
		return err
	}
	if err := s.record(event, fmt.Sprintf("It stays awake for %v.", timeout)); err != nil {
		return err
	}
	live, err := s.openBox(ctx, settings, defaultCellLanguage)
	if errors.Is(err, ErrUnavailable) && !errors.Is(err, ErrTransient) || errors.Is(err, ErrBadRequest) {
		// Without Python, a session still has commands, files and the other languages.
		if other, problem := s.openBox(ctx, settings, ShellLanguage); problem == nil {
			live, err = other, nil
		}
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.live, s.info.Resources, s.info.Network = live, live.resources, live.environment.Grants.Any()
	s.wakeUntil(time.Now().Add(timeout))
	s.all.busy.Go(func() { s.awaitLoss(live) })
	return nil
}

func (s *awakeSession) openBox(ctx context.Context, settings Settings, language string) (live *liveAwake, err error) {
	e, info := s.engine, s.Info()
	t := &task{Call: Call{Request: Request{Environment: info.EnvironmentName}}, settings: settings, limits: settings.Limits}
	if info.EnvironmentName == "" {
		t.settings.DefaultEnvironment = "" // one that was added since is not this session's
	}
	if t.language, err = e.Languages.Lookup(ctx, language); err != nil {
		return nil, err
	}
	if err := e.resolveEnvironment(ctx, t); err != nil {
		return nil, err
	}
	granted := t.environment.Grants
	if info.Offline {
		t.environment.Grants = Grants{}
	}
	t.companions, t.source.Path, t.Env = Companions(ctx, e.Languages, t.language), sourceName("", t.language.Describe(), nil), info.Env
	live = &liveAwake{
		environment: t.environment, resources: t.limits.Resources, commands: map[int]*runningCommand{},
		network: &connectionLog{audit: e.Audit, decision: fileRecord(awakeTool, settings, s.id, "")},
	}
	live.network.decision.RunID = info.ID
	live.box, err = s.executor.OpenAwake(ctx, Job{
		ID: info.ID, Shape: t.shape(), Caller: info.Owner, Session: info.ID, BuildLimits: t.limits.Build,
		Witness: func(connection Connection) error {
			// The box outlasts changes to the settings, and must not keep what the user has taken back.
			now, err := e.Settings.Settings()
			if err != nil || !reflect.DeepEqual(now.Environments[info.EnvironmentName].Grants, granted) {
				connection.Allowed, connection.Reason = false, "the environment's grants have changed since the session began: use a new session"
				return cmp.Or(live.network.record(connection), errors.New(connection.Reason))
			}
			return live.network.record(connection)
		},
	}, s.stored)
	if err != nil {
		return nil, err
	}
	_, _ = s.addContext(live, t.language, AwakeHome, true) // a cell in that language gets the error
	return live, nil
}

// awaitLoss ends a running session whose box has ended by itself.
func (s *awakeSession) awaitLoss(live *liveAwake) {
	<-live.box.Done()
	s.transition.Lock()
	defer s.transition.Unlock()
	switch {
	case s.live != live:
	case s.Info().Paused:
		s.unload()
	default:
		_ = s.kill("Its box ended.") // nobody is there to tell
	}
}

// wakeUntil and setTimer need the session's lock.
func (s *awakeSession) wakeUntil(end time.Time) {
	s.info.Paused, s.info.Ends = false, end.UTC()
	s.setTimer(end)
}

// setTimer sets the timeout, or for a paused session its expiry. The zero time sets none.
func (s *awakeSession) setTimer(at time.Time) {
	if s.timer != nil {
		s.timer.Stop()
	}
	if s.timer = nil; at.IsZero() {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(at), func() {
		s.transition.Lock()
		defer s.transition.Unlock()
		s.mu.Lock()
		current := s.timer == timer
		s.mu.Unlock()
		if current {
			s.timeUp("Its time was up.")
		}
	})
	s.timer = timer
}

// timeUp pauses a session that asked for that, and kills any other. It needs the transition lock.
func (s *awakeSession) timeUp(reason string) {
	if info := s.Info(); info.AutoPause && !info.Paused {
		s.pauseOrKill(reason)
		return
	}
	_ = s.kill(reason) // nobody is there to tell
}

// pauseOrKill goes ahead even if the log can't be written, since it only stops code.
func (s *awakeSession) pauseOrKill(reason string) {
	if s.life.Err() != nil {
		return
	}
	_ = s.record("pause", reason)
	if err := s.pause(context.Background()); err != nil {
		_ = s.kill(fmt.Sprintf("It could not be paused: %v.", err))
	}
}

// SetTimeout implements [AwakeSession].
func (s *awakeSession) SetTimeout(timeout time.Duration) error {
	s.transition.Lock()
	defer s.transition.Unlock()
	return s.setTimeout(timeout)
}

func (s *awakeSession) setTimeout(timeout time.Duration) error {
	settings, err := s.engine.Settings.Settings()
	_, problem := s.running()
	if err := cmp.Or(problem, err, settings.Awake.checkTimeout(timeout)); err != nil {
		return err
	}
	if err := s.record("timeout", fmt.Sprintf("It stays awake for %v.", timeout)); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeUntil(time.Now().Add(timeout))
	return nil
}

// Pause implements [AwakeSession].
func (s *awakeSession) Pause(ctx context.Context) error {
	s.transition.Lock()
	defer s.transition.Unlock()
	live, err := s.running()
	if err == nil {
		err = s.record("pause", "")
	}
	if err != nil {
		return err
	}
	return s.explain(live, s.pause(context.WithoutCancel(ctx)))
}

// pause leaves the session running if it fails.
func (s *awakeSession) pause(ctx context.Context) error {
	settings, problem := s.engine.Settings.Settings()
	box := s.live.box
	s.mu.Lock()
	s.info.Paused = true
	paused := s.info
	s.mu.Unlock()
	paused.Ends = time.Now().UTC()
	var note string
	err := box.Freeze(ctx, true)
	if err == nil {
		note, err = box.Save(paused)
	}
	if err != nil {
		_ = box.Freeze(ctx, false) // it fails only for a box that has ended
	} else if note != "" {
		_ = s.record("pause", note) // the pause itself is on record
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.info.Paused = err == nil; err != nil {
		return fmt.Errorf("the session's files could not be saved: %w", err)
	}
	s.info.Ends, s.stored = paused.Ends, true
	if s.setTimer(time.Time{}); problem == nil { // with a broken config, the user's expiry is not known
		s.setTimer(paused.Ends.Add(settings.Awake.orDefault().Expiry))
	}
	return nil
}

// Resume implements [AwakeSession].
func (s *awakeSession) Resume(ctx context.Context, timeout time.Duration) (wasPaused bool, err error) {
	s.transition.Lock()
	defer s.transition.Unlock()
	settings, err := s.engine.Settings.Settings()
	if err = cmp.Or(err, settings.Awake.checkTimeout(timeout)); err != nil {
		return false, err
	}
	switch info := s.Info(); {
	case s.life.Err() != nil:
		return false, NoAwakeSession(info.ID)
	case !info.Paused && time.Until(info.Ends) >= timeout:
		return false, nil
	case !info.Paused:
		return false, s.setTimeout(timeout)
	case s.live == nil:
		if err = s.all.admit(s, settings.Awake.orDefault()); err == nil {
			err = s.open(ctx, "resume", timeout)
		}
		if err != nil {
			s.used.Store(0)
		}
		return true, err
	}
	if err := s.record("resume", fmt.Sprintf("It stays awake for %v.", timeout)); err != nil {
		return true, err
	}
	if err := s.live.box.Freeze(context.WithoutCancel(ctx), false); err != nil {
		s.unload() // the next attempt starts from the stored files
		return true, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wakeUntil(time.Now().Add(timeout))
	return true, nil
}

// Kill implements [AwakeSession].
func (s *awakeSession) Kill(ctx context.Context) error {
	s.transition.Lock()
	defer s.transition.Unlock()
	why, _ := errors.AsType[Cancellation](context.Cause(ctx))
	return s.kill(why.Reason)
}

// kill goes ahead even if the log can't be written, since it only stops code. It needs the transition lock.
func (s *awakeSession) kill(reason string) error {
	if s.life.Err() != nil {
		return NoAwakeSession(s.id.Name)
	}
	_ = s.record("kill", reason)
	s.end()
	s.unload()
	s.mu.Lock()
	s.setTimer(time.Time{})
	s.mu.Unlock()
	s.all.remove(s)
	if !s.stored {
		return nil
	}
	if err := s.executor.DeleteAwake(context.Background(), s.id); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}

// unload closes the session's box. It needs the transition lock.
func (s *awakeSession) unload() {
	s.mu.Lock()
	live := s.live
	s.live = nil
	s.mu.Unlock()
	if s.used.Store(0); live != nil {
		live.box.Close()
	}
}
