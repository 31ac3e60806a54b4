package main

import (
	"slices"
	"strings"

	"sandbox/core/sdk"
)

// mappedReport takes offsets in a translation, and records them as offsets in its source.
type mappedReport struct {
	report *sdk.Report
	*translation
}

func (r *mappedReport) at(offset int) int {
	offset, _ = r.origin(offset)
	return offset
}

func (r *mappedReport) SyntaxError(offset int, message string) {
	r.report.SyntaxError(r.at(offset), message)
}

func (r *mappedReport) Import(offset int, name string)  { r.report.ImportAt(r.at(offset), name) }
func (r *mappedReport) Path(offset int, literal string) { r.report.Path(r.at(offset), literal) }

func (r *mappedReport) Mention(offset int, capability, symbol string) {
	r.report.Mention(r.at(offset), capability, symbol)
}

// Use passes over the translation's own calls to the runtime, for which it has findings of its own.
func (r *mappedReport) Use(offset int, capability, symbol string) {
	if offset, copied := r.origin(offset); copied || !strings.HasPrefix(symbol, runtime) {
		r.report.Use(offset, capability, symbol)
	}
}

func (r *mappedReport) facts() *sdk.Facts {
	for _, u := range r.uses {
		r.report.Use(u.offset, u.capability, u.symbol)
	}
	facts := r.report.Facts(r.source)
	facts.Packages = slices.Compact(slices.Sorted(slices.Values(r.packages)))
	return facts
}
