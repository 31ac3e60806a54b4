package link

import (
	"time"

	"sandbox/core/guest/wire"
)

const (
	// maxDelay is how far a transfer may fall behind the slowest pace that is allowed.
	maxDelay = time.Minute
	// These set that pace: 100 kB a second, and 100 entries.
	timePerByte  = 10 * time.Microsecond
	timePerFrame = 10 * time.Millisecond
)

// pace limits the time of a transfer by its progress, so that one of any size can finish and a guest that stalls or
// trickles is given up. Only time spent waiting for the guest counts.
type pace struct{ delay time.Duration }

// wait bounds one read or write, which returns how many bytes it moved.
func (p *pace) wait(l *Link, move func() (int, error)) (int, error) {
	began := time.Now()
	l.SetDeadline(began.Add(maxDelay - p.delay))
	n, err := move()
	p.delay = max(0, p.delay+time.Since(began)-time.Duration(n)*timePerByte)
	return n, err
}

func (p *pace) next(l *Link) (kind wire.Kind, payload []byte, err error) {
	_, err = p.wait(l, func() (int, error) {
		kind, payload, err = l.next()
		return int(timePerFrame / timePerByte), err
	})
	return kind, payload, err
}
