// Package core decides whether code may run, has it run in a box and records both.
//
// It holds the domain types, the contracts ([Languages], [Policy], [Audit], [Executor], [Backend]) and the [Engine]
// that ties them together. Each implementation is a subpackage; front ends import this package alone.
package core
