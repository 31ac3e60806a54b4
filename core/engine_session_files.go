package core

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"slices"
	"strings"
	"time"
)

// The audit log's names for changes to a session's folder that no run made.
const (
	writeFileTool  = "write_session_file"
	deleteFileTool = "delete_session_file"
)

// SessionFileService is implemented by a [Service] that lets a caller use its sessions' files without a run.
type SessionFileService interface {
	// DownloadFiles streams the entry at a path and all beneath it. An empty path is the whole folder.
	DownloadFiles(ctx context.Context, id SessionID, path string, visit func(Entry, io.Reader) error) error
	// UploadFile stores a file whole or not at all, and makes the session if there is none.
	UploadFile(ctx context.Context, upload Upload) error
	// DeleteFile deletes the entry at a path and all beneath it.
	DeleteFile(ctx context.Context, id SessionID, path string) error
}

// Upload is a file for a session's folder.
type Upload struct {
	Session SessionID
	Path    string
	// Size is -1 if it is not known.
	Size    Size
	Content io.Reader
	// Check, if set, takes the place of [Engine.Check] for a source file, so that a scheduler can queue the inspection.
	Check func(context.Context, Call) (Assessment, error)
}

var _ SessionFileService = (*Engine)(nil)

// sessionFiles checks a request for a session's files.
func (e *Engine) sessionFiles(id SessionID, name string) (SessionFiles, Settings, error) {
	files, ok := e.Executor.(SessionFiles)
	if !ok {
		return nil, Settings{}, Errorf(ErrUnsuited, "this server keeps its sessions on workers, where only a run can reach their files: "+
			"send files in a request's files, and read or delete them with code")
	}
	if err := checkSessionName(id.Name); err != nil {
		return nil, Settings{}, err
	}
	if err := CheckPath(name); name != "" && err != nil {
		return nil, Settings{}, Errorf(ErrBadRequest, "the file path %.100q %w: give a path inside the session's folder, such as data/input.csv", name, err)
	}
	settings, err := e.Settings.Settings()
	return files, settings, err
}

// DownloadFiles implements [SessionFileService].
func (e *Engine) DownloadFiles(ctx context.Context, id SessionID, name string, visit func(Entry, io.Reader) error) error {
	files, _, err := e.sessionFiles(id, name)
	if err != nil {
		return err
	}
	return files.ReadSessionFiles(id, name)(ctx, visit)
}

// DeleteFile implements [SessionFileService].
func (e *Engine) DeleteFile(ctx context.Context, id SessionID, name string) error {
	files, settings, err := e.sessionFiles(id, name)
	if err != nil {
		return err
	}
	if name == "" {
		return Errorf(ErrBadRequest, "no file is named: give its path, or close the session to delete all of its files")
	}
	record := fileRecord(deleteFileTool, settings, id, name).decided(Decision{Verdict: Allow})
	return e.changeFile(record, func() error { return files.RemoveSessionFile(ctx, id, name) })
}

// UploadFile implements [SessionFileService].
func (e *Engine) UploadFile(ctx context.Context, upload Upload) error {
	id := upload.Session
	files, settings, err := e.sessionFiles(id, upload.Path)
	if err != nil {
		return err
	}
	if upload.Path == "" {
		return Errorf(ErrBadRequest, "the file has no name: give its path, such as data/input.csv")
	}
	session, err := e.Executor.FindSession(ctx, id)
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	record, decision := fileRecord(writeFileTool, settings, id, upload.Path), Decision{Verdict: Allow}
	if language := e.languageOfFile(ctx, upload.Path); language != nil {
		source, err := io.ReadAll(io.LimitReader(upload.Content, int64(MaxCodeSize)+1))
		if err != nil {
			return err
		}
		if decision, err = e.decideUpload(ctx, upload, source, language, session.Environment); err != nil {
			return err
		}
		upload.Content, record.Language, record.Digest = bytes.NewReader(source), language.Name, digest(source)
		if settings.KeepCode {
			record.Code = string(source)
		}
	}
	return e.changeFile(record.decided(decision), func() error {
		entry := Entry{Path: upload.Path, Mode: 0o644, ModTime: time.Now(), Size: upload.Size}
		_, maxDisk := settings.Ceilings()
		return withUploadAdvice(files.WriteSessionFile(ctx, id, entry, upload.Content, min(cmp.Or(session.Box.Disk, settings.Limits.Disk), maxDisk)), maxDisk)
	})
}

// languageOfFile gives the language that would take a file as source, or nil.
func (e *Engine) languageOfFile(ctx context.Context, name string) *Description {
	languages, _ := e.Languages.List(ctx) // a plugin that can't be used runs no code
	for _, language := range languages {
		if slices.ContainsFunc(language.Describe().Extensions, func(known string) bool { return strings.EqualFold(known, path.Ext(name)) }) {
			return language.Describe()
		}
	}
	return nil
}

// decideUpload gives a source file the verdict that it would get in the files of a harmless program, because a later call
// can import it without sending it. No person can be asked about an upload, so it is denied instead.
func (e *Engine) decideUpload(ctx context.Context, upload Upload, source []byte, language *Description, environment string) (Decision, error) {
	if Size(len(source)) > MaxCodeSize {
		return Decision{}, Errorf(ErrBadRequest, "the source file %q is larger than the limit of %s for code: split it", upload.Path, MaxCodeSize)
	}
	if upload.Check == nil {
		upload.Check = e.Check
	}
	assessment, err := upload.Check(ctx, Call{Caller: upload.Session.Owner, Request: Request{
		Language: language.Name, Code: language.Hello, Files: []File{NewFile(upload.Path, source)}, Environment: environment,
	}})
	decision := Decision{Verdict: assessment.Verdict, Reasons: assessment.Reasons, Warnings: assessment.Warnings}
	if decision.Verdict == Ask {
		decision.Verdict = Deny
		decision.Reasons = append(decision.Reasons, "An upload can't wait for approval: send this source file in the files of a run instead.")
	}
	return decision, err
}

func fileRecord(tool string, settings Settings, id SessionID, name string) Record {
	return Record{
		Tool: tool, Mode: settings.Mode, Event: EventDecision, RunID: NewID(),
		Frontend: id.Owner.Frontend, Caller: id.Owner.Name, User: id.Owner.User, Session: id.Name, Subject: name,
	}
}

// changeFile records a decision, makes the change if that allows it, and records how it ended.
func (e *Engine) changeFile(record Record, change func() error) error {
	if err := e.Audit.Append(record); err != nil {
		return Errorf(ErrUnavailable, "the file was not changed, because that could not be recorded: %w", err)
	}
	if !record.Allowed {
		return Errorf(errRefused, "%s", record.Reason)
	}
	err := change()
	record.Event, record.Verdict, record.Flagged, record.Code = EventOutcome, "", false, ""
	if record.Outcome, record.Reason = string(StatusOK), "The file was changed."; err != nil {
		record.Outcome, record.Reason = "failed", err.Error()
	}
	_ = e.Audit.Append(record) // the decision is on record, and an error would tell the caller that the change was not made
	return err
}
