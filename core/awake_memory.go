package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	// minAwakeMemory is what a session counts for at least: about its guest and one interpreter.
	minAwakeMemory  = 12 * MiB
	measureInterval = 2 * time.Second
)

// awakeUse adds up the memory of sessions for everyone, for each app and for each end user.
type awakeUse struct {
	total       Size
	apps, users map[Caller]Size
}

func appOf(caller Caller) Caller {
	caller.User = ""
	return caller
}

// use needs the lock.
func (all *AwakeSessions) use() awakeUse {
	use := awakeUse{apps: map[Caller]Size{}, users: map[Caller]Size{}}
	for _, s := range all.byID {
		used := Size(s.used.Load())
		use.total += used
		use.apps[appOf(s.id.Owner)] += used
		use.users[s.id.Owner] += used
	}
	return use
}

// fits lets an app use three quarters of what the others leave, and an end user two thirds of what is left of that.
func (u awakeUse) fits(caller Caller, more, capacity Size) bool {
	app, user := u.apps[appOf(caller)], u.users[caller]
	appLimit := (capacity - u.total + app) * 3 / 4
	return app+more <= appLimit && (caller.User == "" || user+more <= (appLimit-app+user)*2/3)
}

// admit makes room for a session's box, and adds the session if it is new.
func (all *AwakeSessions) admit(s *awakeSession, limits AwakeLimits) error {
	for {
		full, err := all.tryAdmit(s, limits)
		if !full {
			return err
		}
		// A paused session of the caller's own gives up its processes, and keeps its files.
		if !slices.ContainsFunc(all.list(), func(other *awakeSession) bool { return other.id.Owner == s.id.Owner && other.unloadIfPaused() }) {
			return Errorf(ErrBusy, "your sessions have all of the memory that they may: kill or pause some, or raise awake.memory (%s) in config.toml", limits.Memory)
		}
	}
}

func (all *AwakeSessions) tryAdmit(s *awakeSession, limits AwakeLimits) (full bool, err error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	others, own := 0, 0
	for _, other := range all.byID {
		if other != s && appOf(other.id.Owner) == appOf(s.id.Owner) {
			if others++; other.id.Owner == s.id.Owner {
				own++
			}
		}
	}
	// An end user gets two thirds of the places that the rest of its app leaves.
	most := limits.Max - others + own
	if s.id.Owner.User != "" && most > 1 {
		most = most * 2 / 3
	}
	switch {
	case all.closed:
		return false, Errorf(ErrUnavailable, "the server is shutting down: send the request again when it is back")
	case all.byID[s.id.Name] == nil && own >= most:
		return false, Errorf(ErrBusy, "you have the most awake sessions allowed (%d), counting paused ones: kill some, or raise awake.max in config.toml", max(most, 0))
	case !all.use().fits(s.id.Owner, minAwakeMemory, limits.Memory):
		return true, nil
	}
	s.used.Store(int64(minAwakeMemory))
	if all.byID[s.id.Name] = s; !all.measuring {
		all.measuring = true
		go all.measure(s.engine.Settings)
	}
	return false, nil
}

const noMemory = "The awake sessions needed more memory than awake.memory allows."

func (s *awakeSession) unloadIfPaused() bool {
	if !s.transition.TryLock() {
		return false
	}
	defer s.transition.Unlock()
	if s.live == nil || !s.Info().Paused {
		return false
	}
	_ = s.record("unload", noMemory) // it only stops code
	s.unload()
	return true
}

// measure keeps the sessions within their memory, for as long as any has a box.
func (all *AwakeSessions) measure(source SettingsSource) {
	for {
		time.Sleep(measureInterval)
		var measuring sync.WaitGroup
		for _, s := range all.list() {
			measuring.Go(s.measure)
		}
		measuring.Wait()
		if settings, err := source.Settings(); err == nil {
			for s := all.victim(settings.Awake.orDefault().Memory); s != nil; s = all.victim(settings.Awake.orDefault().Memory) {
				s.evict()
			}
		}
		all.mu.Lock()
		done := all.use().total == 0
		all.measuring = !done
		all.mu.Unlock()
		if done {
			return
		}
	}
}

func (s *awakeSession) measure() {
	s.mu.Lock()
	live := s.live
	s.mu.Unlock()
	if live == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 5*measureInterval)
	defer cancel()
	used, err := live.box.Used(ctx)
	if err != nil {
		used = live.resources.Memory // a box must gain nothing by not answering
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.live == live {
		s.used.Store(int64(max(used, minAwakeMemory)))
	}
}

// victim is nil while the sessions fit. Otherwise it is of the app and the end user that use the most, and among theirs
// a paused one or else the largest.
func (all *AwakeSessions) victim(capacity Size) (victim *awakeSession) {
	all.mu.Lock()
	defer all.mu.Unlock()
	use := all.use()
	if use.total <= capacity {
		return nil
	}
	rank := func(s *awakeSession) []Size {
		paused := map[bool]Size{true: 1}[s.Info().Paused]
		return []Size{use.apps[appOf(s.id.Owner)], use.users[s.id.Owner], paused, Size(s.used.Load())}
	}
	for _, s := range all.byID {
		if s.used.Load() > 0 && (victim == nil || slices.CompareFunc(rank(s), rank(victim), cmp.Compare) > 0) {
			victim = s
		}
	}
	return victim
}

// evict takes a session's processes, and keeps its files.
func (s *awakeSession) evict() {
	s.transition.Lock()
	defer s.transition.Unlock()
	reason := fmt.Sprintf("%s This one used %s.", noMemory, Size(s.used.Load())/MiB*MiB)
	if s.live != nil && !s.Info().Paused {
		s.pauseOrKill(reason)
	}
	if s.live != nil {
		_ = s.record("unload", reason) // it only stops code
	}
	s.unload()
}
