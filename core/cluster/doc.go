// Package cluster executes jobs on other machines, through NATS. A [Dispatcher] is a [core.Executor] that sends jobs
// away, and a [Worker] passes them to a local executor.
//
// The dispatcher puts a ticket for each job in a JetStream work queue, which redelivers a ticket if its worker stops
// reporting. A worker with a free slot pulls a ticket and claims the job from the dispatcher. Everything else travels in
// the worker's requests to the dispatcher, which are repeated until they are answered, so a restart of NATS loses nothing.
// The dispatcher decides whether a job may be tried again, and ignores every attempt but the latest.
//
// NATS therefore stores no code, input or output, only the tickets and the worker that each session is assigned to.
package cluster
