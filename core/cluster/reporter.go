package cluster

import (
	"time"
)

// linger lets a short run's output travel with its outcome.
const linger = 10 * time.Millisecond

// reporter sends a run's reports to the front in order, and signs of life when there are none. A front that is slow
// to answer slows the program down, as a slow reader does on one machine.
type reporter struct {
	front  *caller
	cancel func()
	// working tells JetStream that the ticket is still in hand.
	working func()
	lines   chan []byte
	last    chan []byte
	done    chan struct{}

	unsent []byte
	sent   int
	broken bool
}

func newReporter(front *caller, cancel, working func()) *reporter {
	r := &reporter{front: front, cancel: cancel, working: working, lines: make(chan []byte), last: make(chan []byte), done: make(chan struct{})}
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

// finish returns once the front has the last report, or can't be given it.
func (r *reporter) finish(last report) {
	r.last <- line(last)
	<-r.done
}

func (r *reporter) loop() {
	defer close(r.done)
	due, beat := time.NewTimer(linger), time.NewTicker(heartbeat)
	due.Stop()
	defer due.Stop()
	defer beat.Stop()
	for {
		select {
		case next := <-r.lines:
			if len(r.unsent) == 0 {
				due.Reset(linger)
			}
			if r.unsent = append(r.unsent, next...); len(r.unsent) >= r.front.conn.chunk() {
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
		part := rest[:min(len(rest), r.front.conn.chunk())]
		answer, err := r.front.ask(verbReport, r.sent, part)
		if r.broken = err != nil; r.broken || answer.Header.Get(headerAnswer) == answerStop {
			r.cancel()
		}
		rest, r.sent = rest[len(part):], r.sent+len(part)
	}
	r.unsent = r.unsent[:0]
}
