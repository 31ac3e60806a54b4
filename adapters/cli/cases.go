package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"sandbox/core"
)

// progressEvery is the least time between two lines of progress, where they can't replace each other.
const progressEvery = 2 * time.Second

func caseFlags() []cli.Flag {
	return []cli.Flag{
		NotEmpty(&cli.StringFlag{Name: "cases", Usage: "run the program with each NAME.in in `DIR`, and compare its output with NAME.out or NAME.ans", TakesFile: true}),
		&cli.StringFlag{Name: "compare", Usage: "compare the cases' output in this `WAY`: lines, exact or tokens", DefaultText: "lines"},
		&cli.Float64Flag{Name: "tolerance", Usage: "compare by tokens, and let numbers have this absolute or relative `ERROR`, such as 1e-6", DefaultText: "none"},
	}
}

// runCases is `sandbox run --cases`.
func runCases(c *cli.Context, service core.Service, call core.Call, streams streams) error {
	if c.IsSet("out") || sourceIsNotebook(c) {
		return errors.New("--cases checks only what a program prints: leave out --out, and give a program rather than a notebook")
	}
	if err := readCases(c, &call); errors.Is(err, core.ErrBadRequest) {
		return err
	} else if err != nil {
		return fmt.Errorf("can't read --cases %s (%w): name a folder of NAME.in and NAME.out files", c.String("cases"), err)
	}
	progress := &caseProgress{out: streams.stderr, total: len(call.Cases), inPlace: term.IsTerminal(int(os.Stderr.Fd())), shown: time.Now()}
	call.Input, call.Stdout, call.Stderr, call.CaseEnded = nil, nil, nil, progress.add
	result, err := service.Run(c.Context, call)
	if progress.clear(); err != nil {
		return err
	}
	if c.Bool("json") {
		err = PrintJSON(streams.stdout, result)
	} else {
		printCases(streams, result)
	}
	return cmp.Or(err, streams.err(), error(ExitCode(result.ExitCode)))
}

func readCases(c *cli.Context, call *core.Call) error {
	cases, err := findCases(c.String("cases"))
	if err != nil {
		return err
	}
	shared := c.StringSlice("file")
	for _, mount := range call.Mounts {
		shared = append(shared, mount.From)
	}
	if err := checkUnshared(cases, shared); err != nil {
		return err
	}
	for _, files := range cases {
		one, err := files.read(strings.EqualFold(call.Compare, "exact"))
		if err != nil {
			return err
		}
		call.Cases = append(call.Cases, one)
	}
	return nil
}

// caseProgress says how many cases have ended.
type caseProgress struct {
	out                  io.Writer
	inPlace              bool
	total, ended, failed int
	shown                time.Time
}

func (p *caseProgress) add(_ int, result core.CaseResult) {
	if p.ended++; result.Failed() {
		p.failed++
	}
	text := fmt.Sprintf("%d of %d cases have run, and %d failed", p.ended, p.total, p.failed)
	if p.inPlace {
		fmt.Fprint(p.out, "\r"+text)
	} else if time.Since(p.shown) >= progressEvery {
		Say(p.out, text)
		p.shown = time.Now()
	}
}

func (p *caseProgress) clear() {
	if p.inPlace && p.ended > 0 {
		fmt.Fprint(p.out, "\r\x1b[K")
	}
}

func printCases(streams streams, result core.Result) {
	fmt.Fprint(streams.stderr, result.CompileOutput)
	summary := result.CasesSummary()
	if len(result.Cases) > 0 {
		table := tabwriter.NewWriter(streams.stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "CASE\tRESULT\tCPU\tMEMORY\tDETAIL")
		for _, one := range result.Cases {
			verdict, detail := describeCase(one)
			fmt.Fprintf(table, "%s\t%s\t%d ms\t%s\t%s\n", core.Printable(one.Name), verdict, one.CPUMS, core.Size(one.PeakMemoryBytes), core.Printable(cmp.Or(detail, "-")))
		}
		_ = table.Flush() // the stream remembers a failure
		fmt.Fprintln(streams.stdout, summary)
	}
	if message := strings.TrimSpace(strings.TrimPrefix(result.Message, summary)); message != "" {
		Say(streams.stderr, message)
	}
}

// describeCase keeps to one line: the first sentence of the message, the memory limit if the program met it, and its error.
func describeCase(one core.CaseResult) (verdict, detail string) {
	switch {
	case !one.Failed():
		return "passed", ""
	case one.Status == core.StatusOK:
		return "wrong", one.Difference
	}
	if detail, _, _ = strings.Cut(one.Message, ". "); detail != "" {
		detail = strings.TrimSuffix(detail, ".") + "."
	}
	if limit := memoryAdvice.FindStringSubmatch(one.Message); limit != nil {
		detail = limit[1]
	}
	if line := errorLine(one.Stderr); one.Status == core.StatusError && line != "" {
		detail += fmt.Sprintf(" %.100s", line)
	}
	return string(one.Status), detail
}

var (
	memoryAdvice = regexp.MustCompile(`(It asked for more memory than .*?\.) `)
	// crashHeading is how Java and Go name an error, above its stack.
	crashHeading = regexp.MustCompile(`(?m)^Exception in thread ".*?" (.+)|^((?:panic|fatal error): .+)`)
	// crashTrailer is what Node and Rust print below an error.
	crashTrailer = regexp.MustCompile(`(?m)^(?:\s+at .+ \{\n(?s:.*)|\s+at .+|Node\.js v.+|note: run with .+)$`)
)

// errorLine finds the line of stderr that says what went wrong, which is the last unless a stack follows it.
func errorLine(stderr string) string {
	if heading := crashHeading.FindStringSubmatch(stderr); heading != nil {
		stderr = heading[1] + heading[2]
	}
	stderr = strings.TrimSpace(crashTrailer.ReplaceAllString(stderr, ""))
	return strings.Join(strings.Fields(stderr[strings.LastIndexByte(stderr, '\n')+1:]), " ")
}
