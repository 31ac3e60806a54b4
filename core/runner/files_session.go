package runner

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/link"
	"sandbox/core/guest/wire"
	"sandbox/core/sessionstore"
)

// workFolder is what the host knows of a box's working folder. The zero value is a new box's.
type workFolder struct {
	// files are the session's files as the box has them, and revision is theirs if they were committed.
	files    map[string]sessionstore.File
	revision string
}

// unknownFile stands for a path that a failed transfer may have left in any state. It differs from every real entry.
var unknownFile = sessionstore.File{Mode: fs.ModeIrregular}

// sessionDir is the folder that is stored, as the link names it.
func (s *instance) sessionDir() string {
	if s.awake != nil {
		return wire.AwakeUser
	}
	return wire.WorkDir
}

// restore sends what other boxes, other processes and uploads have changed since the box last had a call.
func (s *instance) restore(ctx context.Context, session *sessionstore.Session) error {
	if s.folder.revision != "" && s.folder.revision == session.Revision {
		return nil
	}
	had, want := s.folder.files, session.Snapshot()
	removed, changed := diffFolders(had, want)
	tree := s.link.WriteTree(s.sessionDir())
	err := cmp.Or(sendChanges(ctx, tree, session, had, removed, changed), tree.Close())
	if err == nil {
		s.folder = workFolder{files: want, revision: session.Revision}
		return nil
	}
	if errors.Is(err, link.ErrLost) {
		s.Close()
	}
	s.folder = workFolder{files: map[string]sessionstore.File{}}
	maps.Copy(s.folder.files, had)
	for _, name := range slices.Concat(removed, changed) {
		if want[name].Mode.IsDir() && had[name].Mode.IsDir() {
			s.folder.files[name] = sessionstore.File{Mode: fs.ModeDir} // it is still there, with all that was in it
		} else {
			s.folder.files[name] = unknownFile
		}
	}
	return explainSending(err, diskUsed(want), s.resources)
}

// diffFolders lists the paths to remove and then to send. Files that shrink come first, so that the disk never needs
// more room than the result does.
func diffFolders(had, want map[string]sessionstore.File) (removed, changed []string) {
	toSend := map[string]bool{}
	// A change in a folder changes its time in the box, so the folder is sent again too.
	sendParent := func(name string) {
		if dir := path.Dir(name); want[dir].Mode.IsDir() {
			toSend[dir] = true
		}
	}
	for name, old := range had {
		if file, kept := want[name]; !kept || file.Mode.Type() != old.Mode.Type() {
			removed = append(removed, name)
			sendParent(name)
		}
	}
	for name, file := range want {
		if old, found := had[name]; !found || old != file {
			toSend[name] = true
			sendParent(name)
		}
	}
	slices.Sort(removed)
	growth := func(name string) int { return min(cmp.Compare(want[name].Size, had[name].Size), 0) }
	return removed, slices.SortedFunc(maps.Keys(toSend), func(a, b string) int { return cmp.Or(growth(a)-growth(b), cmp.Compare(a, b)) })
}

func sendChanges(ctx context.Context, tree *link.TreeWriter, session *sessionstore.Session, had map[string]sessionstore.File, removed, changed []string) error {
	for _, name := range removed {
		if err := tree.Remove(name); err != nil {
			return err
		}
	}
	// inBox has a path for each blob that the box has, to make hard links to.
	inBox := map[string]string{}
	for name, file := range had {
		if session.Files[name] == file {
			inBox[file.Blob] = name
		}
	}
	put := func(entry core.Entry, content io.Reader) error { return tree.Put(ctx, entry, content) }
	for _, name := range changed {
		var err error
		file := session.Files[name]
		if original, found := inBox[file.Blob]; found && file.Mode.IsRegular() {
			err = tree.HardLink(file.Entry(name), original)
		} else {
			inBox[file.Blob], err = name, session.Visit(name, put)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) saveInSession(header wire.FileHeader, content io.Reader) error {
	entry := link.EntryOf(header)
	t.arrived = append(t.arrived, entry.Path)
	if original := header.Attributes.SameAs; original != nil {
		return t.session.PutSameAs(entry, string(original))
	}
	return t.session.Put(entry, content)
}

// returnChanges passes what the call made or changed from the session to the job's results. A new time alone is no change.
func (t *transfer) returnChanges() error {
	if !t.job.KeepFiles && t.job.Sink == nil {
		return nil
	}
	// Hard links let a box name the same content many times, so the bytes that leave it are bounded again here.
	room := t.job.Resources.Disk
	wanted := map[string]bool{}
	for _, name := range t.arrived {
		file, kept := t.session.Files[name]
		old, existed := t.before[name]
		changed := !existed || old.Blob != file.Blob || old.Target != file.Target || t.job.Sink != nil && old.Mode != file.Mode
		if !kept || !changed || t.job.Sink == nil && !file.Mode.IsRegular() || slices.ContainsFunc(strings.Split(name, "/"), wire.IsCache) {
			continue
		}
		if err := core.CheckPath(name); err != nil {
			t.results.leftOut.Skip(name, err.Error())
			continue
		}
		if file.Size > room {
			t.results.leftOut.Skip(name, "is past the limit on the size of files")
			continue
		}
		room, wanted[name] = room-file.Size, true
		for dir := path.Dir(name); t.session.Files[dir].Mode.IsDir(); dir = path.Dir(dir) {
			wanted[dir] = true
		}
	}
	for _, name := range t.arrived {
		if wanted[name] {
			delete(wanted, name)
			if err := t.session.Visit(name, t.results.add); err != nil {
				return err
			}
		}
	}
	return nil
}
