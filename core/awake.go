package core

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// awakeTool is the audit log's name for a change to an awake session's state.
const awakeTool = "awake_session"

// maxMetadata bounds the names and values of a session's metadata together.
const maxMetadata = 64 * KiB

var _ AwakeService = (*Engine)(nil)

// NoAwakeSession is the error for an awake session that is not there.
func NoAwakeSession(id string) error {
	return Errorf(ErrNotFound, "there is no session %.80q: it was killed, has timed out, or is another caller's", id)
}

// AwakeSessions holds those of one engine. The zero value is ready.
type AwakeSessions struct {
	// busy counts the goroutines that still have something to record.
	busy sync.WaitGroup

	// mu comes before a session's lock.
	mu   sync.Mutex
	byID map[string]*awakeSession
	// loaded is set once the stored ones have been read, and measuring while a goroutine keeps them within their memory.
	loaded, measuring, closed bool
}

// CheckAwake implements [AwakeService].
func (e *Engine) CheckAwake() error {
	executor, ok := e.Executor.(AwakeExecutor)
	if !ok {
		return Errorf(ErrUnsuited, "workers can't keep a session awake: use a server without --nats")
	}
	if e.Awake == nil {
		return Errorf(ErrUnsuited, "this engine can't keep a session awake: set its field Awake")
	}
	return executor.CheckAwake()
}

// awakeSessions reads the stored sessions on first use.
func (e *Engine) awakeSessions() (*AwakeSessions, error) {
	executor, ok := e.Executor.(AwakeExecutor)
	all := e.Awake
	if !ok || all == nil {
		return nil, e.CheckAwake()
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.loaded {
		return all, nil
	}
	settings, err := e.Settings.Settings()
	if err != nil {
		return nil, err
	}
	stored, err := executor.StoredAwake()
	all.byID = map[string]*awakeSession{}
	for _, info := range stored {
		s := e.newAwakeSession(all, info)
		s.mu.Lock()
		s.stored, all.byID[info.ID] = true, s
		s.setTimer(info.Ends.Add(settings.Awake.orDefault().Expiry))
		s.mu.Unlock()
	}
	all.loaded = err == nil
	return all, err
}

func (l AwakeLimits) orDefault() AwakeLimits { return cmp.Or(l, DefaultAwakeLimits()) }

func (l AwakeLimits) checkTimeout(timeout time.Duration) error {
	switch most := l.orDefault().MaxTimeout; {
	case timeout < 0:
		return Errorf(ErrBadRequest, "the timeout is %v: give one that is not below zero", timeout)
	case timeout > most:
		return Errorf(ErrBadRequest, "a timeout of %v is over the maximum of %v: ask for less, or raise awake.max_timeout in config.toml", timeout, most)
	}
	return nil
}

// CreateAwake implements [AwakeService].
func (e *Engine) CreateAwake(ctx context.Context, spec AwakeSpec) (AwakeSession, error) {
	all, err := e.awakeSessions()
	if err != nil {
		return nil, err
	}
	settings, err := e.Settings.Settings()
	if err != nil {
		return nil, err
	}
	environment, err := settings.Environment(spec.Environment)
	if err = cmp.Or(err, settings.Awake.checkTimeout(spec.Timeout), checkVariables(spec.Env, environment.Grants), checkMetadata(spec.Metadata)); err != nil {
		return nil, err
	}
	spec.Env, spec.Metadata = maps.Clone(spec.Env), maps.Clone(spec.Metadata)
	s := e.newAwakeSession(all, AwakeInfo{
		AwakeSpec: spec, ID: strings.ToLower(rand.Text()[:20]), Secret: strings.ToLower(rand.Text()), Started: time.Now().UTC(),
		EnvironmentName: environment.Name,
	})
	s.transition.Lock()
	defer s.transition.Unlock()
	if err := all.admit(s, settings.Awake.orDefault()); err != nil {
		return nil, err
	}
	if err := s.open(ctx, "create", spec.Timeout); err != nil {
		_ = s.kill("It could not be started.") // nothing was stored
		return nil, err
	}
	return s, nil
}

func checkMetadata(metadata map[string]string) error {
	var size Size
	for name, value := range metadata {
		size += Size(len(name) + len(value) + 2)
	}
	if size > maxMetadata {
		return Errorf(ErrBadRequest, "the metadata is larger than the limit of %s: keep the rest in a file", maxMetadata)
	}
	return nil
}

// FindAwake implements [AwakeService].
func (e *Engine) FindAwake(id string) (AwakeSession, error) {
	all, err := e.awakeSessions()
	if err != nil {
		return nil, err
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if s := all.byID[id]; s != nil && s.exists() {
		return s, nil
	}
	return nil, NoAwakeSession(id)
}

// ListAwake implements [AwakeService].
func (e *Engine) ListAwake() (sessions []AwakeSession) {
	all, err := e.awakeSessions()
	if err != nil {
		return nil // no session can be made either, and that gives the error
	}
	for _, s := range all.list() {
		if s.exists() {
			sessions = append(sessions, s)
		}
	}
	slices.SortFunc(sessions, func(a, b AwakeSession) int {
		return cmp.Or(b.Info().Started.Compare(a.Info().Started), strings.Compare(a.Info().ID, b.Info().ID))
	})
	return sessions
}

// CloseAwake ends the awake sessions as their timeouts would, and closes the boxes of the paused ones.
func (e *Engine) CloseAwake() {
	all := e.Awake
	if all == nil {
		return
	}
	all.mu.Lock()
	all.closed = true
	all.mu.Unlock()
	for _, s := range all.list() {
		all.busy.Go(func() {
			s.transition.Lock()
			defer s.transition.Unlock()
			if !s.Info().Paused {
				s.timeUp("The server is shutting down.")
			}
			s.unload()
			s.mu.Lock()
			defer s.mu.Unlock()
			s.setTimer(time.Time{})
		})
	}
	all.busy.Wait()
}

func (all *AwakeSessions) list() []*awakeSession {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Values(all.byID))
}

func (all *AwakeSessions) remove(s *awakeSession) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byID, s.id.Name)
}

// record writes a decision that no policy takes part in. If it fails, what it is about must not happen.
func (s *awakeSession) record(subject, reason string) error {
	record, err := s.newRecord(awakeTool, subject)
	record = record.decided(Decision{Verdict: Allow})
	if record.Reason = cmp.Or(reason, record.Reason); err == nil {
		err = s.engine.Audit.Append(record)
	}
	if err != nil {
		return Errorf(ErrUnavailable, "nothing was done, because it could not be recorded: %w", err)
	}
	return nil
}

func (s *awakeSession) newRecord(tool, subject string) (Record, error) {
	settings, err := s.engine.Settings.Settings()
	return fileRecord(tool, settings, s.id, Printable(fmt.Sprintf("%.500s", subject))), err
}
