package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
)

const (
	// pullTime is how long one pull waits, and so how long tickets may go to a worker whose machine has just died.
	pullTime = 3 * time.Second
	// reviewEvery is how soon a worker offers a plugin or an environment that was added.
	reviewEvery = 3 * time.Second
	// resurveyEvery is how soon it notices a toolchain or a Docker daemon that has come or gone.
	resurveyEvery = time.Minute
)

// Worker runs the jobs of dispatchers on this machine. It makes no decision and keeps no audit log: it trusts whoever can
// publish to its NATS account.
type Worker struct {
	Connection *Connection
	// Name stays the same across restarts, as sessions are found by it. It must be fit for a NATS subject.
	Name      string
	Slots     int
	Settings  core.SettingsSource
	Languages core.Languages
	Executor  core.Executor
	Notice    func(string)

	mu    sync.Mutex
	busy  int
	freed sync.Cond

	began         time.Time
	offered       map[string]context.CancelFunc // by route
	pullers, jobs sync.WaitGroup
	cancels       sync.Map // by attempt
	status        atomic.Pointer[WorkerStatus]
}

// Serve takes jobs until ctx ends, and then finishes those that it has.
func (w *Worker) Serve(ctx context.Context) error {
	w.freed.L, w.began, w.offered = &w.mu, time.Now(), map[string]context.CancelFunc{}
	routes, fingerprint, err := w.survey(ctx, "")
	if err != nil {
		return err
	}
	w.offer(ctx, routes)
	if err := w.subscribe(); err != nil {
		return err
	}
	_ = w.Connection.nats.FlushTimeout(lostAfter) // the connection has said so if NATS is down
	w.Notice(fmt.Sprintf("worker %s takes %d jobs at once, on the %s backend", w.Name, w.Slots, w.status.Load().Backend.Name))

	for sleep(ctx, reviewEvery) {
		// A config that is being edited leaves the offer as it is, and each job says what is wrong.
		if routes, newFingerprint, err := w.survey(ctx, fingerprint); err == nil && newFingerprint != fingerprint {
			w.offer(ctx, routes)
			fingerprint = newFingerprint
		}
	}
	w.pullers.Wait()
	w.Notice(fmt.Sprintf("worker %s takes no more jobs, and ends with those that it has", w.Name))
	w.jobs.Wait()
	return nil
}

// offer makes the worker take the tickets of these routes, and of no others, until ctx ends.
func (w *Worker) offer(ctx context.Context, routes []string) {
	for route, stop := range w.offered {
		if !slices.Contains(routes, route) {
			stop()
			delete(w.offered, route)
		}
	}
	for _, route := range routes {
		if w.offered[route] != nil {
			continue
		}
		// Every worker answers, since NATS might pick one from a queue group whose machine is gone.
		serving, err := w.Connection.nats.Subscribe(servesSubject+route, func(request *nats.Msg) { _ = request.Respond(nil) })
		if err != nil {
			return // the connection is closed
		}
		pulling, stop := context.WithCancel(ctx)
		w.offered[route] = stop
		w.pullers.Go(func() {
			w.pull(pulling, route)
			_ = serving.Unsubscribe()
		})
	}
}

// survey finds the routes that this machine can serve, unless the settings and plugins have the same fingerprint as last time.
func (w *Worker) survey(ctx context.Context, lastFingerprint string) (routes []string, fingerprint string, err error) {
	settings, err := w.Settings.Settings()
	if err != nil {
		return nil, "", err
	}
	languages, _ := w.Languages.List(ctx) // a broken plugin is a language that is not offered
	fingerprint = fmt.Sprint(settings.Revision, time.Since(w.began).Truncate(resurveyEvery))
	for _, language := range languages {
		fingerprint += " " + language.Describe().Revision
	}
	if fingerprint == lastFingerprint {
		return nil, fingerprint, nil
	}
	status := WorkerStatus{Name: w.Name, Slots: w.Slots}
	status.Host, _ = os.Hostname() // only for people to read
	routes = []string{workerRoute(w.Name)}
	for i, environment := range append([]core.Environment{{}}, slices.Collect(maps.Values(settings.Environments))...) {
		backend, statuses := w.Executor.Survey(ctx, languages, settings.Limits.Resources, environment)
		if i == 0 {
			if status.Backend, status.Languages = backend, statuses; backend.Problem != "" {
				return nil, "", errors.New(backend.Problem)
			}
		}
		for _, language := range statuses {
			if backend.Problem == "" && language.Problem == "" {
				routes = append(routes, route(language.Name, environment))
				if bare := route(language.Name, environment.ToolchainOnly()); !slices.Contains(routes, bare) {
					routes = append(routes, bare)
				}
			}
		}
	}
	for _, route := range slices.Clone(routes) {
		routes = append(routes, extendedPrefix+route)
	}
	w.status.Store(&status)
	return routes, fingerprint, nil
}

func (w *Worker) subscribe() error {
	for subject, handle := range map[string]nats.MsgHandler{
		statusSubject: func(request *nats.Msg) {
			status := *w.status.Load()
			w.mu.Lock()
			status.Busy = w.busy
			w.mu.Unlock()
			_ = request.Respond(encode(status))
		},
		stopSubject + w.Name: func(request *nats.Msg) {
			if cancel, ok := w.cancels.Load(string(request.Data)); ok {
				cancel.(context.CancelFunc)()
			}
		},
		closeSubject + w.Name: func(request *nats.Msg) {
			go func() {
				var id core.SessionID
				if json.Unmarshal(request.Data, &id) == nil {
					_ = w.Executor.CloseSession(context.Background(), id) // one that is not there is closed
				}
				_ = request.Respond(nil)
			}()
		},
	} {
		if _, err := w.Connection.nats.Subscribe(subject, handle); err != nil {
			return err
		}
	}
	return nil
}

// pull takes one route's tickets while there is room.
func (w *Worker) pull(ctx context.Context, route string) {
	var consumer jetstream.Consumer
	var lastNotice string
	for w.awaitSlot(ctx) {
		var message jetstream.Msg
		var err error
		if consumer == nil {
			consumer, err = w.consumer(ctx, route)
		}
		if err == nil {
			wait, cancel := w.Connection.within(ctx, pullTime)
			message, err = consumer.Next(jetstream.FetchContext(wait))
			cancel()
		}
		switch {
		case err == nil:
			w.start(ctx, message)
		case !errors.Is(err, nats.ErrTimeout) || consumer == nil:
			// Only one route reports an error, and a lost connection has been reported already.
			reports := consumer == nil && route == workerRoute(w.Name) && w.Connection.nats.IsConnected() && ctx.Err() == nil
			if text := w.Connection.unavailable(err).Error(); reports && text != lastNotice {
				lastNotice = text
				w.Notice(text)
			}
			consumer = nil // the server may come back without it
			sleep(ctx, 250*time.Millisecond)
		}
	}
}

func (w *Worker) consumer(ctx context.Context, route string) (jetstream.Consumer, error) {
	ctx, cancel := w.Connection.within(ctx, lostAfter)
	defer cancel()
	stream, err := w.Connection.stream(ctx)
	if err != nil {
		return nil, err
	}
	return stream.CreateOrUpdateConsumer(ctx, jetstream.ConsumerConfig{
		Durable: route, FilterSubject: jobsSubject + route, AckPolicy: jetstream.AckExplicitPolicy, AckWait: lostAfter,
		MaxAckPending: -1, InactiveThreshold: 24 * time.Hour,
	})
}

// awaitSlot waits for a free slot without reserving it, because a pull can wait long and the other routes need slots too.
func (w *Worker) awaitSlot(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	defer context.AfterFunc(ctx, w.wake)()
	for w.busy >= w.Slots && ctx.Err() == nil {
		w.freed.Wait()
	}
	return ctx.Err() == nil
}

func (w *Worker) wake() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.freed.Broadcast()
}

// start hands a ticket back if another route has taken the room since the pull began.
func (w *Worker) start(ctx context.Context, message jetstream.Msg) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy >= w.Slots || ctx.Err() != nil {
		_ = message.Nak() // otherwise it is redelivered after AckWait
		return
	}
	w.busy++
	w.jobs.Go(func() {
		w.work(message)
		w.mu.Lock()
		defer w.mu.Unlock()
		w.busy--
		w.freed.Broadcast()
	})
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
