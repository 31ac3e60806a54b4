package pluginhost

import "context"

// LastWords is the former name of [Process.StderrSummary].
//
// Deprecated: Use StderrSummary.
func (p *Process) LastWords() string { return p.StderrSummary() }

// HangUp is the former name of [Process.CloseStdin].
//
// Deprecated: Use CloseStdin.
func (p *Process) HangUp() <-chan struct{} { return p.CloseStdin() }

// Examine is the former name of [Host.CheckAll].
//
// Deprecated: Use CheckAll.
func (h *Host) Examine(ctx context.Context) ([]Status, error) { return h.CheckAll(ctx) }
