package core

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"syscall"
)

// fileCall is one use of an awake session's files.
type fileCall struct {
	session *awakeSession
	live    *liveAwake
	// verb names the operation in errors. With "_file" it is the audit log's tool.
	verb, path string
	record     Record
}

func (s *awakeSession) fileCall(verb, name string) (f *fileCall, err error) {
	f = &fileCall{session: s, verb: verb}
	if f.live, err = s.running(); err != nil {
		return nil, err
	}
	if f.path, err = awakePath(name); err != nil {
		return nil, err
	}
	f.record, err = s.newRecord(verb+"_file", f.path)
	f.record = f.record.decided(Decision{Verdict: Allow})
	return f, err
}

func (f *fileCall) explain(err error) error {
	if errors.Is(err, syscall.EROFS) {
		err = fmt.Errorf("%w: use a path in %q or %q", err, AwakeHome, "/tmp")
	}
	if err != nil {
		err = Errorf(errInBox, "can't %s %.200q: %w", f.verb, f.path, err)
	}
	return f.session.explain(f.live, err)
}

// change records the decision and the outcome.
func (f *fileCall) change(do func() error) error {
	return f.session.engine.changeFile(f.record, func() error { return f.explain(do()) })
}

// readFiles records a use that changes nothing, which has only a decision.
func readFiles[T any](s *awakeSession, verb, name string, read func(box AwakeBox, name string) (T, error)) (value T, err error) {
	f, err := s.fileCall(verb, name)
	if err != nil {
		return value, err
	}
	if err := s.engine.Audit.Append(f.record); err != nil {
		return value, Errorf(ErrUnavailable, "nothing was read, because that could not be recorded: %w", err)
	}
	value, err = read(f.live.box, f.path)
	return value, f.explain(err)
}

// ReadFile implements [AwakeFiles].
func (s *awakeSession) ReadFile(ctx context.Context, name string) (info FileInfo, content io.ReadCloser, err error) {
	content, err = readFiles(s, "read", name, func(box AwakeBox, name string) (content io.ReadCloser, err error) {
		info, content, err = box.ReadFile(ctx, name)
		return content, err
	})
	return info, content, err
}

// Stat implements [AwakeFiles].
func (s *awakeSession) Stat(ctx context.Context, name string) (FileInfo, error) {
	return readFiles(s, "stat", name, func(box AwakeBox, name string) (FileInfo, error) { return box.Stat(ctx, name) })
}

// List implements [AwakeFiles].
func (s *awakeSession) List(ctx context.Context, name string, depth int) ([]FileInfo, error) {
	return readFiles(s, "list", name, func(box AwakeBox, name string) ([]FileInfo, error) { return box.List(ctx, name, depth) })
}

// Watch implements [AwakeFiles].
func (s *awakeSession) Watch(ctx context.Context, name string, recursive bool) (FileWatcher, error) {
	live, _ := s.running() // readFiles gives the error
	return readFiles(s, "watch", name, func(box AwakeBox, name string) (FileWatcher, error) {
		watcher, err := box.Watch(ctx, name, recursive)
		if err != nil || live == nil {
			return watcher, err
		}
		return fileWatcher{watcher, s, live}, nil
	})
}

type fileWatcher struct {
	FileWatcher
	session *awakeSession
	live    *liveAwake
}

func (w fileWatcher) Next(ctx context.Context) ([]FileEvent, error) {
	events, err := w.FileWatcher.Next(ctx)
	return events, w.session.explain(w.live, err)
}

// MakeDir implements [AwakeFiles].
func (s *awakeSession) MakeDir(ctx context.Context, name string) (info FileInfo, err error) {
	f, err := s.fileCall("make", name)
	if err != nil {
		return info, err
	}
	err = f.change(func() (err error) {
		info, err = f.live.box.MakeDir(ctx, f.path)
		return err
	})
	return info, err
}

// Remove implements [AwakeFiles].
func (s *awakeSession) Remove(ctx context.Context, name string) error {
	f, err := s.fileCall("remove", name)
	if err != nil {
		return err
	}
	return f.change(func() error { return f.live.box.Remove(ctx, f.path) })
}

// WriteFile implements [AwakeFiles].
func (s *awakeSession) WriteFile(ctx context.Context, name string, content io.Reader) (info FileInfo, err error) {
	f, err := s.fileCall("write", name)
	if err != nil {
		return info, err
	}
	if language := s.engine.languageOfFile(ctx, f.path); language != nil {
		source, err := f.inspect(ctx, language, f.path, content)
		if err != nil {
			return info, err
		}
		content = io.MultiReader(bytes.NewReader(source), content)
	}
	err = f.change(func() (err error) {
		info, err = f.live.box.WriteFile(ctx, f.path, content)
		return err
	})
	return info, err
}

// Move implements [AwakeFiles]. A file that becomes source code by its new name is inspected as such.
func (s *awakeSession) Move(ctx context.Context, from, to string) (info FileInfo, err error) {
	f, err := s.fileCall("move", from)
	if err == nil {
		to, err = awakePath(to)
	}
	if err != nil {
		return info, err
	}
	f.record.Subject += Printable(fmt.Sprintf(" to %.500s", to))
	if language := s.engine.languageOfFile(ctx, to); language != nil && path.Ext(to) != path.Ext(f.path) {
		if info, err := f.live.box.Stat(ctx, f.path); err != nil {
			return info, f.explain(err)
		} else if !info.Mode.IsDir() {
			_, content, err := f.live.box.ReadFile(ctx, f.path)
			if err == nil {
				_, err = f.inspect(ctx, language, to, content)
				err = errors.Join(err, content.Close())
			}
			if err != nil {
				return info, f.explain(err)
			}
		}
	}
	err = f.change(func() (err error) {
		info, err = f.live.box.Move(ctx, f.path, to)
		return err
	})
	return info, err
}

// inspect gives a source file the verdict that it would get beside a harmless program, because a later cell can import it.
// It returns what it has read.
func (f *fileCall) inspect(ctx context.Context, language *Description, name string, content io.Reader) ([]byte, error) {
	e := f.session.engine
	source, err := io.ReadAll(io.LimitReader(content, int64(MaxCodeSize)+1))
	if err != nil {
		return nil, err
	}
	a := &awakeCall{session: f.session, live: f.live, source: []byte(language.Hello), dir: AwakeHome}
	if a.language, err = e.Languages.Lookup(ctx, language.Name); err != nil {
		return nil, err
	}
	t, err := a.task(ctx, Call{Caller: f.session.id.Owner, Request: Request{Session: f.session.id.Name}})
	if err != nil {
		return nil, err
	}
	file := Blob{Path: path.Base(name), Data: CleanText(source)}
	if CheckPath(file.Path) != nil {
		file.Path = "file" + path.Ext(name)
	}
	if f.record.Language = language.Name; Size(len(source)) > MaxCodeSize {
		t.inputs.uninspected = []Uninspected{{File: file.Path, Reason: fmt.Sprintf("it is larger than %s", MaxCodeSize)}}
	} else {
		t.files, f.record.Digest = []Blob{file}, digest(source)
		if t.source.Path = sourceName("", language, t.files); t.settings.KeepCode {
			f.record.Code = string(source)
		}
	}
	if language.Name == ShellLanguage && !bytes.Equal(source, file.Data) {
		// The file is written as it came, and Bash would find other commands in that.
		t.inputs.uninspected = []Uninspected{{File: file.Path, Reason: "Bash needs LF line ends, and UTF-8 without a byte-order mark"}}
	}
	decision, err := f.session.decideInTurn(ctx, t)
	if decision.Verdict == Ask {
		decision.Verdict, decision.Reasons = Deny, append(decision.Reasons, "A file can't wait for approval: send this code as a cell instead.")
	}
	f.record = f.record.decided(decision)
	return source, err
}
