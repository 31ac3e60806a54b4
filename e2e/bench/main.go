// Command bench measures sandbox beside a baseline and prints one table. Run it with make bench.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
)

// A probe does its work once and gives a measurement.
type probe func() (float64, error)

// A row compares two probes, or has no baseline and bounds ours alone.
type row struct {
	name           string
	ours, baseline probe
	unit           string
	samples        int
	target         target
	// lacks, if set, names what the row needs and this machine does not have.
	missing func() string
	// done, if set, ends what the probes started.
	done func()
}

func (r row) needing(missing func() string) row {
	r.missing = missing
	return r
}

// A target bounds how the median of ours compares with the median of the baseline.
type target struct {
	compare func(ours, baseline float64) float64
	format  string
	// bound is "at most", "at least", or empty for a figure that is only shown.
	bound string
	limit float64
}

func ratio(ours, baseline float64) float64      { return ours / baseline }
func difference(ours, baseline float64) float64 { return ours - baseline }

func timesAtMost(limit float64) target  { return target{ratio, "%.3fx", "at most", limit} }
func timesAtLeast(limit float64) target { return target{ratio, "%.3fx", "at least", limit} }
func growthAtMost(limit float64) target { return target{difference, "%+.1f", "at most", limit} }
func atMost(limit float64) target       { return target{difference, "%.1f", "at most", limit} }
func noTarget() target                  { return target{compare: ratio, format: "%.3fx"} }

func (t target) missedBy(compared float64) bool {
	return (t.bound == "at most" && compared > t.limit) || (t.bound == "at least" && compared < t.limit)
}

func main() {
	program := flag.String("sandbox", "bin/sandbox", "the program to measure")
	only := flag.String("only", "", "measure only the rows that match this regular expression")
	image := flag.String("image", "sandbox-tests:latest", "an image with python3, on the Docker daemon at DOCKER_HOST")
	peak := flag.Bool("peak", false, "run the command that follows, and print its peak resident size in KiB")
	flag.Parse()
	var err error
	if *peak && flag.NArg() > 0 {
		err = command(flag.Args()).printPeakKibibytes(os.Stdout)
	} else {
		err = run(os.Stdout, *program, *only, *image)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, program, only, image string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	home, err := os.MkdirTemp("", "sandbox-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	sandbox := command{program, "--home", home}
	runs, err := rows(sandbox)
	if err != nil {
		return err
	}
	hooks, err := hookRows(sandbox, home)
	if err != nil {
		return err
	}

	calls, err := mcpRows(sandbox, home, image)
	if err != nil {
		return err
	}
	containers, err := dockerRows(program, home, image)
	if err != nil {
		return err
	}
	// A box may not see sandbox's home, so the inputs and the projects are beside it.
	defer os.RemoveAll(home + "-inputs")
	defer os.RemoveAll(home + "-projects")
	scaling, err := scalingRows(sandbox, home+"-inputs")
	if err != nil {
		return err
	}
	projects, err := projectRows(program, home, home+"-projects")
	if err != nil {
		return err
	}
	// Variables such as NODE_EXTRA_CA_CERTS can double Node's start-up time, which would make the baseline unfairly slow.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NODE_") {
			_ = os.Unsetenv(name)
		}
	}

	all := slices.Concat(calls, httpRows(program, home), clusterRows(program, home), runs, containers, packageRows(sandbox), compiledRows(sandbox, home), gradingRows(sandbox, home), projects, scaling, hooks)
	return report(out, slices.DeleteFunc(all, func(r row) bool { return !wanted.MatchString(r.name) }))
}

// report prints each row as soon as it is measured, and goes on past one that fails: the whole table takes many minutes.
func report(out io.Writer, rows []row) error {
	nameWidth := 0
	for _, r := range rows {
		nameWidth = max(nameWidth, len(r.name))
	}
	show := func(name string, c cells) {
		fmt.Fprintf(out, "%-*s  %-14s  %-12s  %-8s  %-15s  %s\n", nameWidth, name, c.ours, c.baseline, c.compared, c.target, c.verdict)
	}
	show("Work", cells{"sandbox", "Baseline", "Compared", "Target", "Verdict"})
	var failures []error
	for _, r := range rows {
		measured, err := r.measure()
		show(r.name, measured)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.name, err))
		}
	}
	return errors.Join(failures...)
}

// cells are a row's columns after its name.
type cells struct{ ours, baseline, compared, target, verdict string }

// measure counts a missed target as an error.
func (r row) measure() (cells, error) {
	if r.done != nil {
		defer r.done()
	}
	if r.missing != nil {
		if lacking := r.missing(); lacking != "" {
			return cells{verdict: "skipped: needs " + lacking}, nil
		}
	}
	ours, baseline, err := r.medians()
	if err != nil {
		return cells{verdict: "FAILED"}, err
	}
	t := r.target
	compared := t.compare(ours, baseline)
	c := cells{ours: fmt.Sprintf("%.1f %s", ours, r.unit)}
	if r.baseline != nil {
		c.baseline, c.compared = fmt.Sprintf("%.1f %s", baseline, r.unit), fmt.Sprintf(t.format, compared)
	}
	if t.bound != "" {
		c.target, c.verdict = fmt.Sprintf("%s "+t.format, t.bound, t.limit), "met"
	}
	if t.missedBy(compared) {
		c.verdict = "MISSED"
		return c, errors.New("the target was missed")
	}
	return c, nil
}

// medians alternates between the probes, so that a change in the machine's load affects both.
func (r row) medians() (ours, baseline float64, err error) {
	if r.baseline == nil {
		r.baseline = func() (float64, error) { return 0, nil }
	}
	var values [2][]float64
	for range r.samples + 1 {
		for i, measure := range []probe{r.ours, r.baseline} {
			value, err := measure()
			if err != nil {
				return 0, 0, err
			}
			values[i] = append(values[i], value)
		}
	}
	// The first turn only fills caches.
	return median(values[0][1:]), median(values[1][1:]), nil
}

func median(values []float64) float64 {
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}
