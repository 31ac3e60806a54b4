// Package cluster executes jobs on other machines, through NATS. [Front] is a [core.Executor], and [Worker] drives one.
//
// The front puts a ticket for each job in a JetStream work queue, which does the queueing and redelivers a ticket whose
// worker has gone quiet. A worker that has room pulls a ticket and claims its job from the front. Everything else is the
// worker's requests to the front, repeated until answered, so a restart of NATS loses nothing. The front's word on a claim
// decides whether a job may be tried again, and it ignores every attempt but the latest.
//
// So NATS stores no code, input or output, only tickets and which worker holds each session.
package cluster
