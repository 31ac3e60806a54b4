package core

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

// maxConnections keeps one run from pushing other records out of the audit log.
const maxConnections = 1000

// EventConnection is the record of one request to a service, or one connection through the proxy.
const EventConnection Event = "connection"

// Connection is one attempt to reach outside a box.
type Connection struct {
	// Target says what was asked for, such as "GET api /nodes/1" or "CONNECT example.com:443". It has no query.
	Target  string
	Allowed bool
	// Reason is a clause that says why, and for a refusal what to do.
	Reason string
}

// Refusal is the sentence that tells the caller of a connection that was not made.
func (c Connection) Refusal() string {
	return Printable(fmt.Sprintf("Refused %.200s: %.400s.", c.Target, c.Reason))
}

// Witness records a connection before it is made. If it fails, the connection must be refused.
type Witness func(Connection) error

// connectionLog records the connections of one run.
type connectionLog struct {
	audit    Audit
	decision Record

	mu       sync.Mutex
	count    int
	refusals []string
}

var errTooManyConnections = fmt.Errorf("a run may make %d connections: make fewer, or use several runs", maxConnections)

func (c *connectionLog) record(connection Connection) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var refusal error
	if c.count++; c.count > maxConnections+1 {
		return errTooManyConnections
	} else if c.count > maxConnections {
		refusal = errTooManyConnections
		connection = Connection{Target: "every later connection", Reason: refusal.Error()}
	}
	target := Printable(fmt.Sprintf("%.200s", connection.Target))
	reason := Printable(fmt.Sprintf("%.400s", connection.Reason))
	d, verdict := c.decision, Deny
	if connection.Allowed {
		verdict = Allow
	}
	err := c.audit.Append(Record{
		Tool: d.Tool, Allowed: connection.Allowed, Reason: reason, Mode: d.Mode, Event: EventConnection, Verdict: verdict,
		Frontend: d.Frontend, Caller: d.Caller, User: d.User, RunID: d.RunID, Subject: target,
	})
	if err != nil {
		refusal, connection.Reason = err, "it could not be recorded: "+err.Error()
	}
	const maxListed = 5
	if sentence := connection.Refusal(); (refusal != nil || !connection.Allowed) &&
		len(c.refusals) < maxListed && !slices.Contains(c.refusals, sentence) {
		c.refusals = append(c.refusals, sentence)
	}
	return refusal
}

// reset starts the count again, as an awake session does with each cell and command.
func (c *connectionLog) reset() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.count = 0
}

// note says what was refused.
func (c *connectionLog) note() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return strings.Join(c.refusals, " ")
}
