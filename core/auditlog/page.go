package auditlog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"sandbox/core"
)

// A cursor is a file's number, an offset in it, and the start of the hash of the line that ends there. Rotation changes
// none of these, and the hash shows when the log was replaced.
const cursorFormat = "%d-%d-%.12s"

// Page visits the latest matches before a cursor, oldest first, and never follows. An empty cursor is the end of the log.
// It returns the cursor of the next older page, which is empty if there is none. Each line that is skipped belongs to one page.
// A bad cursor gives [core.ErrBadRequest].
func (l *Log) Page(ctx context.Context, q Query, cursor string, visit func(*Entry) error) (next string, err error) {
	all, err := l.snapshot(0)
	if err != nil {
		return "", err
	}
	defer all.close()
	older, err := all.before(cursor)
	if err != nil {
		return "", err
	}
	start, oldest := all.end(), all.end()
	limit, found := cmp.Or(q.Limit, math.MaxInt), 0
	err = older.backward(func(line []byte, at position) bool {
		entry, damaged := q.decode(line)
		if entry != nil || damaged {
			oldest = at
		}
		if entry != nil {
			if found++; found <= limit {
				start = at
			}
		}
		return found <= limit && ctx.Err() == nil
	})
	if err != nil || ctx.Err() != nil {
		return "", cmp.Or(err, ctx.Err())
	}
	if found <= limit {
		return "", q.read(ctx, older, oldest, visit)
	}
	if next, err = all.cursorAt(start); err != nil {
		return "", err
	}
	return next, q.read(ctx, older, start, visit)
}

// upTo gives the part of the log before a position. It shares its files with all.
func (all segments) upTo(end position) segments {
	part := slices.DeleteFunc(slices.Clone(all), func(s segment) bool { return s.number > end.number })
	if last := len(part) - 1; last >= 0 && part[last].number == end.number {
		part[last].size = min(part[last].size, end.offset)
	}
	return part
}

func (all segments) cursorAt(at position) (string, error) {
	var hash string
	err := all.upTo(at).backward(func(line []byte, _ position) bool {
		hash = hashLines(line)
		return false
	})
	return fmt.Sprintf(cursorFormat, at.number, at.offset, hash), err
}

// before gives the part of the log before a cursor, which is empty if rotation has dropped all of that.
func (all segments) before(cursor string) (segments, error) {
	if cursor == "" {
		return all, nil
	}
	var at position
	if _, err := fmt.Sscanf(cursor, "%d-%d-", &at.number, &at.offset); err == nil && at.number > 0 && at.offset >= 0 {
		if at.number < all[0].number || at.number == all[0].number && at.offset == 0 {
			return nil, nil
		}
		if current, err := all.cursorAt(at); err != nil || current == cursor {
			return all.upTo(at), err
		}
	}
	return nil, core.Errorf(core.ErrBadRequest, "the cursor %.60q does not belong to this audit log, or the log was replaced: start again without a cursor", cursor)
}
