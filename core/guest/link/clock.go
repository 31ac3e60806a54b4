package link

import "sandbox/core/guest/wire"

// StartClock queues a clock for the step that is queued next. If that passes a limit, [Process.Wait] calls timeUp.
func (l *Link) StartClock(limits wire.Clock, timeUp func(wire.TimeUp)) {
	l.queued, l.timeUp = wire.AppendJSON(l.queued, wire.KindClock, limits), timeUp
}

func (l *Link) handleTimeUp(payload []byte) error {
	timeUp := l.timeUp
	if l.timeUp = nil; timeUp == nil {
		return unexpected(wire.KindTimeUp)
	}
	var which wire.TimeUp
	err := decode(payload, &which)
	if err == nil {
		timeUp(which)
	}
	return err
}
