package cluster

import (
	"time"
)

// flushDelay lets a short run's output travel with its outcome.
const flushDelay = 10 * time.Millisecond

// reporter sends a run's reports to the dispatcher in order, and heartbeats when there are none. A dispatcher that is slow
// to answer slows the program down, as a slow reader does on one machine.
type reporter struct {
	dispatcher *dispatcherClient
	cancel     func()
	// working tells JetStream that the ticket is still being worked on.
	working func()
	lines   chan []byte
	last    chan []byte
	done    chan struct{}

	unsent []byte
	sent   int
	broken bool
}

func newReporter(dispatcher *dispatcherClient, cancel, working func()) *reporter {
	r := &reporter{dispatcher: dispatcher, cancel: cancel, working: working, lines: make(chan []byte), last: make(chan []byte), done: make(chan struct{})}
	go r.loop()
	return r
}

func line(next report) []byte { return append(encode(next), '\n') }

func (r *reporter) add(next report) {
	select {
	case r.lines <- line(next):
	case <-r.done:
	}
}

// finish returns once the dispatcher has the last report, or can't be given it.
func (r *reporter) finish(last report) {
	r.last <- line(last)
	<-r.done
}

func (r *reporter) loop() {
	defer close(r.done)
	due, beat := time.NewTimer(flushDelay), time.NewTicker(heartbeat)
	due.Stop()
	defer due.Stop()
	defer beat.Stop()
	for {
		select {
		case next := <-r.lines:
			if len(r.unsent) == 0 {
				due.Reset(flushDelay)
			}
			if r.unsent = append(r.unsent, next...); len(r.unsent) >= r.dispatcher.conn.chunk() {
				r.flush()
			}
		case next := <-r.last:
			r.unsent = append(r.unsent, next...)
			r.flush()
			return
		case <-due.C:
			r.flush()
		case <-beat.C:
			r.working()
			r.flush()
		}
	}
}

func (r *reporter) flush() {
	for rest, first := r.unsent, true; !r.broken && (first || len(rest) > 0); first = false {
		part := rest[:min(len(rest), r.dispatcher.conn.chunk())]
		answer, err := r.dispatcher.request(verbReport, r.sent, part)
		if r.broken = err != nil; r.broken || answer.Header.Get(headerAnswer) == answerStop {
			r.cancel()
		}
		rest, r.sent = rest[len(part):], r.sent+len(part)
	}
	r.unsent = r.unsent[:0]
}
