package core

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"sandbox/core/internal/compare"
)

// resolveCases comes after the limits, and before the files, which share the limit on input with the cases.
func (t *task) resolveCases() error {
	switch {
	case t.Cases == nil && (t.Compare != "" || t.Tolerance != 0):
		return Errorf(ErrBadRequest, "%s and %s are only for cases: add %s, or leave them out",
			t.option("compare", "--compare"), t.option("tolerance", "--tolerance"), t.option("cases", "--cases"))
	case t.Cases == nil:
		return nil
	case len(t.Cases) == 0:
		return Errorf(ErrBadRequest, "the list of cases is empty: give at least one, or leave the list out")
	case len(t.Cases) > MaxCases:
		return Errorf(ErrBadRequest, "there are more than %d cases: split them between several runs", MaxCases)
	}
	// The cases compete with each other for the CPUs, so they are always timed as a run with a CPU time is.
	t.cpuTime = cmp.Or(t.cpuTime, t.limits.Timeout*time.Duration(max(t.limits.CPUs, 1)))
	return cmp.Or(t.checkCasesAlone(), t.checkCaseSizes(), t.resolveComparison(), t.shareOutput())
}

// checkCasesAlone refuses what can't be given to many fresh boxes, or taken from them.
func (t *task) checkCasesAlone() error {
	switch {
	case t.Session != "" || t.Terminal != nil || t.Attach != nil:
		return Errorf(ErrBadRequest, "each case runs in a fresh box, so cases can't have a session, a notebook or a terminal: leave that out")
	case t.Stdin != "" || t.Input != nil:
		return Errorf(ErrBadRequest, "a run with cases has no stdin of its own: give each case its stdin")
	case t.Sink != nil || slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return mount.Edit }):
		return Errorf(ErrBadRequest, "cases return no files or changes: mount folders only for reading, and have the program print its answer")
	}
	return nil
}

func (t *task) checkCaseSizes() error {
	var data, args Size
	for i, c := range t.Cases {
		if err := checkArgs(slices.Concat(t.Args, c.Args)); err != nil {
			return fmt.Errorf("case %d: %w", i+1, err)
		}
		if len(c.Name) > maxCaseName {
			return Errorf(ErrBadRequest, "the name of case %d is longer than %d bytes: shorten it", i+1, maxCaseName)
		}
		for _, arg := range c.Args {
			args += Size(len(arg) + 1)
		}
		if data += Size(len(c.Stdin)); c.ExpectedOutput != nil {
			data += Size(len(*c.ExpectedOutput))
		}
	}
	most := MaxLocalCasesSize
	if !t.LocalUser {
		most, t.inputs.inline.size = MaxInputSize, data
	}
	switch {
	case args > maxCaseArgsSize:
		return Errorf(ErrBadRequest, "the cases' arguments are larger than the limit of %s: send the data as stdin", maxCaseArgsSize)
	case data > most:
		return Errorf(ErrBadRequest, "the cases' inputs and expected outputs are larger than the limit of %s: split them between several runs", most)
	}
	return nil
}

func (t *task) resolveComparison() error {
	usual := compare.Lines
	if t.Tolerance != 0 {
		usual = compare.Tokens
	}
	switch t.comparison = cmp.Or(compare.Mode(strings.ToLower(t.Compare)), usual); {
	case !slices.Contains([]compare.Mode{compare.Lines, compare.Exact, compare.Tokens}, t.comparison):
		return Errorf(ErrBadRequest, "%.40q is not a way to compare output: use lines, exact or tokens", t.Compare)
	case !(t.Tolerance >= 0) || math.IsInf(t.Tolerance, 0):
		return Errorf(ErrBadRequest, "the tolerance is %v: give a number above zero, such as 1e-6", t.Tolerance)
	case t.Tolerance != 0 && t.comparison != compare.Tokens:
		return Errorf(ErrBadRequest, "a tolerance needs the output to be compared by tokens, and not %q: leave one of the two out", t.comparison)
	}
	return nil
}

// shareOutput keeps the streams of all cases together within what a result may return.
func (t *task) shareOutput() error {
	share := MaxReturned / Size(2*len(t.Cases))
	switch {
	case Size(t.MaxOutput) > share:
		return Errorf(ErrBadRequest, "with %d cases, max_output may be at most %d bytes: ask for less, since the comparison sees all of the output anyway", len(t.Cases), int64(share))
	case t.Output == 0:
		t.limits.Output = min(t.limits.Output, share)
	}
	return nil
}
