package sessionstore

import (
	"errors"
	"io/fs"
	"path/filepath"

	"sandbox/core"
)

// SetAwake records what a later process needs to resume an awake session.
func (s *Session) SetAwake(info core.AwakeInfo) { s.Awake, s.changed = &info, true }

// ListAwake gives what [Session.SetAwake] has recorded, for the sessions that have not expired and are not damaged.
func (s *Store) ListAwake() (infos []core.AwakeInfo, err error) {
	names, err := s.folders()
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, core.FileError("can't list the paused sessions", s.Dir, err)
	}
	for _, name := range names {
		if m, err := s.read(filepath.Join(s.Dir, name)); errors.Is(err, core.ErrTransient) {
			return nil, err
		} else if err == nil && m.Awake != nil {
			infos = append(infos, *m.Awake)
		}
	}
	return infos, nil
}
