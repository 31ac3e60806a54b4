package core

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type auditFunc func(Record) error

func (f auditFunc) Append(record Record) error { return f(record) }

func TestConnectionsPastTheCapAreRefusedWithOneRecord(t *testing.T) {
	var records []Record
	c := &connectionLog{audit: auditFunc(func(r Record) error { records = append(records, r); return nil })}
	granted := Connection{Target: "GET api /", Allowed: true}
	for range maxConnections {
		require.NoError(t, c.record(granted))
	}
	assert.Empty(t, c.note())
	for range 3 {
		require.ErrorIs(t, c.record(granted), errTooManyConnections)
	}
	require.Len(t, records, maxConnections+1)
	assert.Equal(t, Deny, records[maxConnections].Verdict)
	assert.Equal(t, "Refused every later connection: a run may make 1000 connections: make fewer, or use several runs.", c.note())
}

func TestAConnectionThatCannotBeRecordedIsRefused(t *testing.T) {
	c := &connectionLog{audit: auditFunc(func(Record) error { return errors.New("disk full") })}
	require.Error(t, c.record(Connection{Target: "GET api /\x1b", Allowed: true}))
	assert.Equal(t, `Refused GET api /\x1b: it could not be recorded: disk full.`, c.note())
}
