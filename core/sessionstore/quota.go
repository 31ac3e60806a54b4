package sessionstore

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"

	"sandbox/core"
	"sandbox/core/internal/fairshare"
)

// maxPerApp bounds the sessions of one caller with all of its end users. There is no bound that callers share, so none
// can use up another's room.
const maxPerApp = 10_000

// checkQuotas refuses a new session, whose folder exists already, if its end user or its app has too many.
func (s *Store) checkQuotas(id core.SessionID) error {
	names, err := s.folders()
	if err != nil {
		return core.FileError("can't count the sessions", s.Dir, err)
	}
	var own []string
	prefix := ownerPrefix(id.Owner)
	for _, name := range names {
		if strings.HasPrefix(name, prefix) {
			own = append(own, name)
		}
	}
	if limit := s.Limits().Max; s.exceeds(own, limit, id) {
		return core.TooManySessions(limit)
	}
	if id.Owner.User == "" {
		return nil // sessions.max is its whole quota
	}
	if limit := cmp.Or(s.appLimit, maxPerApp); s.exceeds(s.withoutOtherApps(names, id.Owner, limit), limit, id) {
		return core.Errorf(core.ErrUnavailable, "%s and its end users have the most sessions allowed (%d): close some, or lower sessions.expiry in config.toml", id.Owner.Name, limit)
	}
	return nil
}

// exceeds reports whether the folders have more sessions than the limit, after it has removed the expired ones.
func (s *Store) exceeds(names []string, limit int, opening core.SessionID) bool {
	count, own := len(names), s.dirOf(opening)
	for _, name := range names {
		if count <= limit {
			break
		}
		// An expired session does not count while another process is removing it either.
		if dir := filepath.Join(s.Dir, name); dir != own && s.isStale(dir) && (s.removeIfStale(dir) || s.hasExpired(dir)) {
			count--
		}
	}
	return count > limit
}

// withoutOtherApps leaves out the folders of other apps, but stops once no more than limit are left. A folder's name has
// only a hash of its owner, so telling whose it is can take a read.
func (s *Store) withoutOtherApps(names []string, caller core.Caller, limit int) []string {
	app, own, surplus := fairshare.App(caller), ownerPrefix(caller), len(names)-limit
	return slices.DeleteFunc(names, func(name string) bool {
		if surplus <= 0 {
			return false
		}
		if prefix := name[:strings.IndexByte(name, '-')+1]; prefix == own || s.appOf(prefix, name) == app {
			return false
		}
		surplus--
		return true
	})
}

// appOf returns the zero value for a session that is expired, damaged or not saved yet.
func (s *Store) appOf(prefix, name string) core.Caller {
	apps := s.appCache()
	if app, known := apps.Peek(prefix); known {
		return app
	}
	m, err := s.read(filepath.Join(s.Dir, name))
	if err != nil {
		return core.Caller{}
	}
	apps.Add(prefix, fairshare.App(m.Owner))
	return fairshare.App(m.Owner)
}

func (s *Store) appCache() *lru.Cache[string, core.Caller] {
	s.appsOnce.Do(func() { s.apps, _ = lru.New[string, core.Caller](10 * maxPerApp) }) // only a size below 1 fails
	return s.apps
}
