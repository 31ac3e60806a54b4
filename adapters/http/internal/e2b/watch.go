package e2b

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"strings"
	"sync"

	"connectrpc.com/connect"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type fileEvent struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

func fileEventOf(event core.FileEvent) fileEvent {
	return fileEvent{event.Path, "EVENT_TYPE_" + strings.ToUpper(event.Kind)}
}

// watchEvent has one of its fields set.
type watchEvent struct {
	Start     *empty     `json:"start,omitempty"`
	Change    *fileEvent `json:"filesystem,omitempty"`
	KeepAlive *empty     `json:"keepalive,omitempty"`
}

func watchDir(r *compat.Request, in *fileRequest, out *connect.ServerStream[watchEvent]) error {
	watcher, err := r.Session.Watch(r.Context(), in.Path, in.Recursive)
	if err != nil {
		return err
	}
	defer watcher.Close()
	for err = out.Send(&watchEvent{Start: &empty{}}); err == nil; err = r.Context().Err() {
		events, _, err := nextOrQuiet(r.Context(), watcher.Next)
		if err == nil && len(events) == 0 {
			err = out.Send(&watchEvent{KeepAlive: &empty{}})
		}
		for i := 0; err == nil && i < len(events); i++ {
			err = out.Send(&watchEvent{Change: new(fileEventOf(events[i]))})
		}
		if err != nil {
			return err
		}
	}
	return err
}

// watchers are those that a client polls, as the synchronous Python SDK does.
type watchers struct {
	mu  sync.Mutex
	all map[watcherKey]polledWatcher
}

// maxPolled bounds those of one sandbox. The core counts only the ones of its present box.
const maxPolled = 32

type watcherKey struct{ sandbox, id string }

type polledWatcher struct {
	core.FileWatcher
	session core.AwakeSession
}

type watcherResponse struct {
	ID     string      `json:"watcherId,omitempty"`
	Events []fileEvent `json:"events,omitempty"`
}

func (w *watchers) create(r *compat.Request, in *fileRequest) (out watcherResponse, err error) {
	watcher, err := r.Session.Watch(r.Context(), in.Path, in.Recursive)
	if err != nil {
		return out, err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.all, func(_ watcherKey, old polledWatcher) bool {
		return errors.Is(checkRunning(old.session), core.ErrNotFound)
	})
	id, kept := r.Session.Info().ID, 0
	for key := range w.all {
		if key.sandbox == id {
			kept++
		}
	}
	if kept >= maxPolled {
		watcher.Close()
		return out, core.Errorf(core.ErrBadRequest, "the sandbox has %d watchers that were never stopped: stop some", kept)
	}
	out.ID = rand.Text()
	w.all[watcherKey{id, out.ID}] = polledWatcher{watcher, r.Session}
	return out, nil
}

func (w *watchers) find(r *compat.Request, id string) (watcherKey, core.FileWatcher, error) {
	key := watcherKey{r.Session.Info().ID, id}
	w.mu.Lock()
	defer w.mu.Unlock()
	watcher, ok := w.all[key]
	if !ok {
		return key, nil, core.Errorf(core.ErrNotFound, "the sandbox has no watcher %.40q: create a new one", id)
	}
	return key, watcher, nil
}

func (w *watchers) events(r *compat.Request, in *fileRequest) (out watcherResponse, err error) {
	_, watcher, err := w.find(r, in.WatcherID)
	if err != nil {
		return out, err
	}
	ended, end := context.WithCancel(r.Context())
	end()
	events, err := watcher.Next(ended)
	if errors.Is(err, context.Canceled) {
		return out, nil
	}
	for _, event := range events {
		out.Events = append(out.Events, fileEventOf(event))
	}
	return out, err
}

func (w *watchers) remove(r *compat.Request, in *fileRequest) (empty, error) {
	key, watcher, err := w.find(r, in.WatcherID)
	if err != nil {
		return empty{}, err
	}
	watcher.Close()
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.all, key)
	return empty{}, nil
}
