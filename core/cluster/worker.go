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
	// pullTime is how long one pull waits, and so how soon a worker notices that the server has forgotten it.
	pullTime = 2 * time.Second
	// reviewEvery is how soon a worker offers a language or an environment that was added.
	reviewEvery = 3 * time.Second
)

// Worker runs the jobs of fronts on this machine. It makes no decision and keeps no audit log: it trusts whoever can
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

	jobs    sync.WaitGroup
	cancels sync.Map // by run
	status  atomic.Pointer[WorkerStatus]
}

// Serve takes jobs until ctx ends, and then finishes those that it has.
func (w *Worker) Serve(ctx context.Context) error {
	w.freed.L = &w.mu
	routes, offer, err := w.survey(ctx, "")
	if err != nil {
		return err
	}
	if err := w.subscribe(); err != nil {
		return err
	}
	w.Notice(fmt.Sprintf("worker %s takes %d jobs at once, on the %s backend", w.Name, w.Slots, w.status.Load().Backend.Name))

	var pullers sync.WaitGroup
	stops := map[string]context.CancelFunc{}
	for ctx.Err() == nil {
		for route, stop := range stops {
			if !slices.Contains(routes, route) {
				stop()
				delete(stops, route)
			}
		}
		for _, route := range routes {
			if stops[route] == nil {
				pulling, stop := context.WithCancel(ctx)
				stops[route] = stop
				pullers.Go(func() { w.pull(pulling, route) })
			}
		}
		if sleep(ctx, reviewEvery) {
			// A config that is being edited leaves the offer as it is, and each job says what is wrong.
			if newRoutes, newOffer, err := w.survey(ctx, offer); err == nil && newOffer != offer {
				routes, offer = newRoutes, newOffer
			}
		}
	}
	pullers.Wait()
	w.jobs.Wait()
	return nil
}

// survey finds the routes that this machine can serve, unless config and plugins are as they were for the last offer.
func (w *Worker) survey(ctx context.Context, lastOffer string) (routes []string, offer string, err error) {
	settings, err := w.Settings.Settings()
	if err != nil {
		return nil, "", err
	}
	languages, _ := w.Languages.List(ctx) // a broken plugin is a language that is not offered
	offer = settings.Revision
	for _, language := range languages {
		offer += " " + language.Describe().Revision
	}
	if offer == lastOffer {
		return nil, offer, nil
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
			}
		}
	}
	w.status.Store(&status)
	return routes, offer, nil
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
	serving, err := w.Connection.nats.QueueSubscribe(servesSubject+route, "workers", func(request *nats.Msg) { _ = request.Respond(nil) })
	if err != nil {
		return // the connection is closed
	}
	// At once, so that a front does not wait for a worker that is only finishing its last pull.
	context.AfterFunc(ctx, func() { _ = serving.Unsubscribe() })

	var consumer jetstream.Consumer
	var complaint string
	for w.awaitRoom(ctx) {
		var message jetstream.Msg
		if err = nil; consumer == nil {
			consumer, err = w.consumer(ctx, route)
		}
		if err == nil {
			message, err = consumer.Next(jetstream.FetchMaxWait(pullTime))
		}
		switch {
		case err == nil:
			w.start(ctx, message)
		case !errors.Is(err, nats.ErrTimeout):
			if text := w.Connection.unavailable(err).Error(); consumer == nil && route == workerRoute(w.Name) && text != complaint && ctx.Err() == nil {
				complaint = text
				w.Notice(text)
			}
			consumer = nil
			sleep(ctx, 250*time.Millisecond)
		case w.Connection.steadyFor() < 2*pullTime:
			consumer = nil // the server may have come back without it
		}
	}
}

func (w *Worker) consumer(ctx context.Context, route string) (jetstream.Consumer, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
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

// awaitRoom holds none, since a pull can wait long and the other routes need room too.
func (w *Worker) awaitRoom(ctx context.Context) bool {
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
		_ = message.Nak() // or it comes round after AckWait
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
