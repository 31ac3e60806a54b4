package auditlog

import (
	"bytes"
	"path"
	"strings"
	"time"

	"sandbox/core"
)

// Filter picks the records that match all of its fields. An empty field matches any.
type Filter struct {
	// Tool is a name or a [path.Match] pattern. It and Frontend may be in any letter case.
	Tool     string
	Frontend string
	Verdict  core.Verdict
	Flagged  bool
	Mode     core.Mode
	// RunID may be only the start of one.
	RunID string
	Since time.Time
}

func (f *Filter) matches(r *core.Record) bool {
	return f.matchesTool(r.Tool) &&
		(f.Frontend == "" || strings.EqualFold(f.Frontend, r.Frontend)) &&
		(f.Verdict == "" || f.Verdict == r.Verdict) &&
		(!f.Flagged || r.Flagged) &&
		(f.Mode == "" || f.Mode == r.Mode) &&
		strings.HasPrefix(r.RunID, f.RunID) &&
		!r.Timestamp.Before(f.Since)
}

func (f *Filter) matchesTool(name string) bool {
	if f.Tool == "" || strings.EqualFold(f.Tool, name) {
		return true
	}
	matched, _ := path.Match(strings.ToLower(f.Tool), strings.ToLower(name))
	return matched
}

// rulesOut rejects most lines that don't match, in a small part of the time that decoding them takes.
func (f *Filter) rulesOut(line []byte) bool {
	lacks := func(text string) bool { return !bytes.Contains(line, []byte(text)) }
	fails := func(key string, test func(string) bool) bool {
		// A quote inside a value is escaped, so the key can't be mistaken.
		_, rest, found := bytes.Cut(line, []byte(key))
		value, _, closed := bytes.Cut(rest, []byte(`"`))
		return found && closed && !bytes.ContainsRune(value, '\\') && !test(string(value))
	}
	return lacks(f.RunID) || lacks(string(f.Verdict)) || lacks(string(f.Mode)) || f.Flagged && lacks(`"flagged"`) ||
		f.Tool != "" && fails(`"tool":"`, f.matchesTool) ||
		f.Frontend != "" && fails(`"frontend":"`, func(name string) bool { return strings.EqualFold(f.Frontend, name) }) ||
		!f.Since.IsZero() && fails(`"timestamp":"`, func(text string) bool {
			at, err := time.Parse(time.RFC3339, text)
			return err != nil || !at.Before(f.Since)
		})
}
