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
	"text/tabwriter"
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
	lacks func() string
	// done, if set, ends what the probes started.
	done func()
}

func (r row) needing(lacks func() string) row {
	r.lacks = lacks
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
	image := flag.String("image", "sandbox-tests:latest", "an image with python3, on the engine at DOCKER_HOST")
	flag.Parse()
	if err := run(os.Stdout, *program, *only, *image); err != nil {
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
	scaling, err := scalingRows(sandbox, home)
	if err != nil {
		return err
	}
	// Variables such as NODE_EXTRA_CA_CERTS can double Node's start-up time, which would flatter us.
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NODE_") {
			_ = os.Unsetenv(name)
		}
	}

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Work\tsandbox\tBaseline\tCompared\tTarget\tVerdict")
	var missed error
	for _, r := range slices.Concat(calls, httpRows(program, home), clusterRows(program, home), runs, containers, packageRows(sandbox), compiledRows(sandbox, home), scaling, hooks) {
		if !wanted.MatchString(r.name) {
			continue
		}
		cells, met, err := r.measure()
		if err != nil {
			return errors.Join(table.Flush(), fmt.Errorf("%s: %w", r.name, err))
		}
		if !met {
			missed = errors.New("a target was missed")
		}
		fmt.Fprintf(table, "%s\t%s\n", r.name, cells)
	}
	return errors.Join(table.Flush(), missed)
}

// measure gives the row's cells after its name.
func (r row) measure() (cells string, met bool, err error) {
	if r.done != nil {
		defer r.done()
	}
	if r.lacks != nil {
		if lacking := r.lacks(); lacking != "" {
			return "-\t-\t-\t-\tskipped: needs " + lacking, true, nil
		}
	}
	ours, baseline, err := r.medians()
	if err != nil {
		return "", false, err
	}
	t := r.target
	compared, beside, verdict := t.compare(ours, baseline), "-\t-", "-\t-"
	if r.baseline != nil {
		beside = fmt.Sprintf("%.1f %s\t"+t.format, baseline, r.unit, compared)
	}
	if t.missedBy(compared) {
		verdict = fmt.Sprintf("%s "+t.format+"\tMISSED", t.bound, t.limit)
	} else if t.bound != "" {
		verdict = fmt.Sprintf("%s "+t.format+"\tmet", t.bound, t.limit)
	}
	return fmt.Sprintf("%.1f %s\t%s\t%s", ours, r.unit, beside, verdict), !t.missedBy(compared), nil
}

// medians takes turns between the probes, so that a change in the machine's load falls on both.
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
