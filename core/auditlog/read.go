package auditlog

import (
	"context"
	"encoding/json"
	"time"
)

const followPause = 100 * time.Millisecond

// Query says what [Log.Read] gives.
type Query struct {
	Filter
	// Limit keeps only that many of the latest matches. Zero keeps all.
	Limit int
	// Follow continues with new records, across rotations, until the context ends.
	Follow bool
	// Skipped, if set, is called for each line that is not a record, with the name of its file.
	Skipped func(file string)
}

// Read visits the matching records, oldest first, in little memory. It does not check the chain.
func (l *Log) Read(ctx context.Context, q Query, visit func(*Entry) error) error {
	all, err := l.snapshot(0)
	if err != nil {
		return err
	}
	next, err := q.start(ctx, all)
	if err == nil {
		err = q.read(ctx, all, next, visit)
	}
	all.close()
	for err == nil && q.Follow {
		next = all.end()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(followPause):
		}
		if all, err = l.snapshot(next.number); err != nil {
			return err
		}
		if end := all.end(); end.number < next.number || end.number == next.number && end.offset < next.offset {
			next = position{end.number, 0} // someone deleted or cut the log
		}
		err = q.read(ctx, all, next, visit)
		all.close()
	}
	return err
}

// start finds where the latest matches begin.
func (q *Query) start(ctx context.Context, all segments) (position, error) {
	if q.Limit == 0 {
		return position{}, nil
	}
	start, found := all.end(), 0
	err := all.backward(func(line []byte, at position) bool {
		entry, damaged := q.decode(line)
		if entry != nil {
			found++
		}
		if entry != nil || damaged {
			start = at
		}
		return found < q.Limit && ctx.Err() == nil
	})
	return start, err
}

func (q *Query) read(ctx context.Context, all segments, from position, visit func(*Entry) error) error {
	return all.forward(from, func(line []byte, at Place) error {
		entry, damaged := q.decode(line)
		if damaged && q.Skipped != nil {
			q.Skipped(at.File)
		}
		if entry == nil || ctx.Err() != nil {
			return ctx.Err()
		}
		return visit(entry)
	})
}

// decode gives the line's entry if it matches.
func (q *Query) decode(line []byte) (match *Entry, damaged bool) {
	if len(line) == 0 || q.rulesOut(line) {
		return nil, false
	}
	entry := new(Entry)
	if line[0] != '{' || json.Unmarshal(line, entry) != nil {
		return nil, true
	}
	if !q.matches(&entry.Record) {
		return nil, false
	}
	return entry, false
}
