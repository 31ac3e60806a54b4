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
	"text/tabwriter"
)

// A probe does its work once and gives a measurement.
type probe func() (float64, error)

// A row compares two probes.
type row struct {
	name           string
	ours, baseline probe
	unit           string
	samples        int
	target         target
}

// A target bounds how the median of ours compares with the median of the baseline.
type target struct {
	compare func(ours, baseline float64) float64
	format  string
	limit   float64
}

func timesAtMost(limit float64) target {
	return target{func(ours, baseline float64) float64 { return ours / baseline }, "%.2fx", limit}
}

func growthAtMost(limit float64) target {
	return target{func(ours, baseline float64) float64 { return ours - baseline }, "%+.1f", limit}
}

func main() {
	program := flag.String("sandbox", "bin/sandbox", "the program to measure")
	only := flag.String("only", "", "measure only the rows that match this regular expression")
	flag.Parse()
	if err := run(os.Stdout, *program, *only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(out io.Writer, program, only string) error {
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

	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "Work\tsandbox\tBaseline\tCompared\tAt most\tTarget")
	var missed error
	for _, r := range slices.Concat(runs, hooks) {
		if !wanted.MatchString(r.name) {
			continue
		}
		ours, baseline, err := r.medians()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		compared, verdict := r.target.compare(ours, baseline), "met"
		if compared > r.target.limit {
			verdict, missed = "MISSED", errors.New("a target was missed")
		}
		fmt.Fprintf(table, "%s\t%.1f %s\t%.1f %s\t"+r.target.format+"\t"+r.target.format+"\t%s\n",
			r.name, ours, r.unit, baseline, r.unit, compared, r.target.limit, verdict)
	}
	return errors.Join(table.Flush(), missed)
}

// medians takes turns between the probes, so that a change in the machine's load falls on both.
func (r row) medians() (ours, baseline float64, err error) {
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
