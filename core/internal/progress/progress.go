// Package progress lets slow preparation, such as an image pull, tell the calls that wait for it how far it is.
package progress

import "context"

type key struct{}

// With has [Report] call report, which must be safe for concurrent use.
func With(ctx context.Context, report func(status string)) context.Context {
	return context.WithValue(ctx, key{}, report)
}

// Report does nothing if nobody asked.
func Report(ctx context.Context, status string) {
	if report, ok := ctx.Value(key{}).(func(string)); ok {
		report(status)
	}
}
