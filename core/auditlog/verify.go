package auditlog

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// ErrBroken is the kind of error that says that a log is not as it was written.
var ErrBroken = errors.New("the audit log does not verify")

// Report describes an intact chain.
type Report struct {
	Records int `json:"records"`
	// Head is the hash of the last record, and so covers all records before it.
	Head string `json:"head"`
	// Start is the first record's place. If older files are gone, After is the hash of their last record.
	Start Place  `json:"start"`
	After string `json:"after,omitempty"`
	// Torn are the lines that a crash left unfinished.
	Torn []Place `json:"torn,omitempty"`
}

// Verify checks every link of the chain and, unless expect is empty, that a record with that hash is in it.
func (l *Log) Verify(ctx context.Context, expect string) (Report, error) {
	all, err := l.snapshot(0)
	if err != nil {
		return Report{}, err
	}
	defer all.close()
	var v verifier
	found := expect == ""
	err = all.forward(position{}, func(line []byte, at Place) error {
		if err := v.check(line, at); err != nil {
			return err
		}
		found = found || expect == v.Head || expect == v.After
		return ctx.Err()
	})
	switch {
	case err != nil:
		return Report{}, err
	case found:
		return v.Report, nil
	case v.After != "":
		return Report{}, fmt.Errorf("%w: no record from %s on has the hash %s: the log was cut or rewritten, or that record was in an older file, which is gone",
			ErrBroken, v.Start, expect)
	}
	return Report{}, fmt.Errorf("%w: no record has the hash %s: the log was cut or rewritten", ErrBroken, expect)
}

type verifier struct {
	Report
	last Place
	// pending are the torn lines since the last record, which the next one must name by their hash.
	pending [][]byte
}

func (v *verifier) check(line []byte, at Place) error {
	var link struct {
		Prev    *string
		Torn    string
		Rotated bool
	}
	if json.Unmarshal(line, &link) != nil || link.Prev == nil {
		if !isTorn(line) {
			return broken(at, "it is neither a record nor the start of one")
		}
		v.Torn, v.pending = append(v.Torn, at), append(v.pending, bytes.Clone(line))
		return nil
	}
	switch {
	case v.Records == 0 && link.Rotated:
		v.After = *link.Prev
	case len(v.pending) > 0 && link.Torn != hashLines(v.pending...):
		return broken(v.Torn[len(v.Torn)-len(v.pending)], "it is unfinished, but was not so when the next record was written")
	case v.Records == 0 && *link.Prev != "":
		return broken(at, "the records before it were removed")
	case *link.Prev != v.Head || link.Torn != hashLines(v.pending...):
		return broken(at, fmt.Sprintf("it does not follow the record before it (%s): one of the two was changed, or lines were removed, added or moved", v.last))
	}
	if v.Records == 0 {
		v.Start = at
	}
	v.Records++
	v.Head, v.last, v.pending = hashLines(line), at, nil
	return nil
}

func broken(at Place, why string) error { return fmt.Errorf("%w: %s: %s", ErrBroken, at, why) }
