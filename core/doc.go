// Package core decides whether code may run, has it run in a box, and records both.
//
// It holds the domain types, the contracts that its subpackages implement, and the [Engine] that ties them together. The
// files are grouped by prefix:
//
//   - contract_*.go has one interface each, with the types that it takes and gives.
//   - run*.go has the steps of a request: validate, inspect, decide, queue, record and execute.
//   - approval*.go has the approvals and their state machine.
//   - request*.go and result*.go have what callers send and get.
//   - tool*.go decides on the tool calls that Claude Code's hook asks about.
//
// Package runs queues calls in front of the engine, and package system builds a ready engine.
package core
