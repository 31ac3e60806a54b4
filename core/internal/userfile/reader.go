package userfile

import (
	"errors"
	"maps"
	"strings"
	"time"
)

const (
	// A change is used once the files have stayed the same for this long. The wait is longer if the change removed text.
	settleAfterEdit = 50 * time.Millisecond
	settleAfterLoss = 500 * time.Millisecond
	// cutGrace is how long a file that has only lost its end may still be in the middle of a save.
	cutGrace = 3 * time.Second
	// maxWait is short enough for a hook to report the failure before its client gives up on it.
	maxWait = 2 * time.Second
	pause   = 5 * time.Millisecond
)

var errUnsettled = errors.New("another program keeps rewriting it")

// Reader reads the same files again and again, and waits for a save to finish. It is not safe for concurrent use.
type Reader struct {
	// accepted is nil before the first read.
	accepted Texts
	// pending is the change that is being watched, and since is when it was first seen.
	pending Texts
	since   time.Time
}

// Read returns the files that add finds. For each that has lately been emptied, cut short or removed, cut has its text
// from before. The caller must change neither.
func (r *Reader) Read(add func(*Scan) error) (texts, cut Texts, err error) {
	for deadline := time.Now().Add(maxWait); ; time.Sleep(pause) {
		scan := Scan{texts: Texts{}}
		if err := add(&scan); err != nil {
			return nil, nil, err
		}
		if r.accepted != nil && maps.Equal(scan.texts, r.accepted) {
			r.pending = nil
			return scan.texts, nil, nil
		}
		if r.pending == nil || !maps.Equal(scan.texts, r.pending) {
			r.pending, r.since = scan.texts, time.Now()
			if r.since.After(deadline) {
				return nil, nil, errUnsettled
			}
		}
		// Our own clock bounds the wait where a file's time lies in the future.
		if age := max(scan.age(), time.Since(r.since)); age >= r.settleTime(scan.texts) {
			return scan.texts, r.accept(scan.texts, age), nil
		}
	}
}

func (r *Reader) settleTime(texts Texts) time.Duration {
	for path, before := range r.accepted {
		if len(texts[path]) < len(before) {
			return settleAfterLoss
		}
	}
	if r.accepted != nil {
		return settleAfterEdit
	}
	// With nothing to compare with, as in a hook, only an empty file shows that a save is under way.
	for _, text := range texts {
		if text == "" {
			return settleAfterLoss
		}
	}
	return 0
}

func (r *Reader) accept(texts Texts, age time.Duration) (cut Texts) {
	cut = Texts{}
	for path, before := range r.accepted {
		if now := texts[path]; age < cutGrace && now != before && strings.HasPrefix(before, now) {
			cut[path] = before
		}
	}
	r.accepted = maps.Clone(texts)
	maps.Copy(r.accepted, cut)
	return cut
}
