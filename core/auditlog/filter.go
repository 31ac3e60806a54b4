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
	// RunID and ApprovalID may be only the start of an id.
	RunID string
	// Since is the earliest time that matches.
	Since time.Time
	// Until is the first time that no longer matches.
	Until        time.Time
	ApprovalID   string
	Event        core.Event
	Caller, User string
	// Approver is the whole field, such as "ann (cli)", or only the name at its start.
	Approver string
}

func (f *Filter) matches(stored *core.Record) bool {
	r := Normalize(*stored)
	return f.matchesTool(r.Tool) && f.matchesApprover(r.Approver) && f.matchesTime(r.Timestamp) &&
		(f.Frontend == "" || strings.EqualFold(f.Frontend, r.Frontend)) &&
		(f.Verdict == "" || f.Verdict == r.Verdict) &&
		(!f.Flagged || r.Flagged) &&
		(f.Mode == "" || f.Mode == r.Mode) &&
		(f.Event == "" || f.Event == r.Event) &&
		(f.Caller == "" || f.Caller == r.Caller) &&
		(f.User == "" || f.User == r.User) &&
		strings.HasPrefix(r.RunID, f.RunID) && strings.HasPrefix(r.ApprovalID, f.ApprovalID)
}

func (f *Filter) matchesTime(at time.Time) bool {
	return !at.Before(f.Since) && (f.Until.IsZero() || at.Before(f.Until))
}

// matchesApprover knows the forms of [core.Caller.String].
func (f *Filter) matchesApprover(approver string) bool {
	rest, found := strings.CutPrefix(approver, f.Approver)
	return f.Approver == "" || found && (rest == "" || strings.HasPrefix(rest, " (") || strings.HasPrefix(rest, " for "))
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
	differs := func(key, want string) bool {
		return want != "" && (lacks(key) || fails(key+`:"`, func(value string) bool { return value == want }))
	}
	// An old denial has no verdict: see [Normalize].
	return lacks(f.RunID) || lacks(f.ApprovalID) || lacks(string(f.Verdict)) && lacks(`"approval"`) ||
		lacks(string(f.Mode)) || lacks(string(f.Event)) || f.Flagged && lacks(`"flagged"`) ||
		differs(`"caller"`, f.Caller) || differs(`"user"`, f.User) || f.Approver != "" && lacks(`"approver"`) ||
		f.Tool != "" && fails(`"tool":"`, f.matchesTool) ||
		f.Frontend != "" && fails(`"frontend":"`, func(name string) bool { return strings.EqualFold(f.Frontend, name) }) ||
		(!f.Since.IsZero() || !f.Until.IsZero()) && fails(`"timestamp":"`, func(text string) bool {
			at, err := time.Parse(time.RFC3339, text)
			return err != nil || f.matchesTime(at)
		})
}
