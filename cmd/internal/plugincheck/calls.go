package plugincheck

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"sandbox/core"
	"sandbox/core/pluginhost"
	"sandbox/core/sdk"
)

const concurrentCalls = 16

type sample struct{ name, source string }

// stressSamples need not parse in any language. They must only be answered.
func stressSamples(l *sdk.Language) []sample {
	const depth = 30_000
	line := l.GetHello() + "\n"
	return []sample{
		{"empty source", ""},
		{"invalid UTF-8", line + "\"\xff\xfe\" \xc3(\x00"},
		{"deep nesting", strings.Repeat("([{", depth) + strings.Repeat("}])", depth)},
		{"1 MiB", strings.Repeat(line, int(core.MaxCodeSize)/len(line))},
	}
}

func sourceFile(l *sdk.Language, stem, source string) *sdk.File {
	return &sdk.File{Path: stem + l.GetExtensions()[0], Content: []byte(source)}
}

// inspect returns the facts about a source, if they are well formed.
func inspect(ctx context.Context, p *pluginhost.Process, l *sdk.Language, source string) (*sdk.Facts, error) {
	facts, err := callMethod(ctx, "Inspect", func(ctx context.Context) (*sdk.Facts, error) {
		return p.Inspect(ctx, &sdk.InspectRequest{Language: l.GetName(), Source: sourceFile(l, "main", source)})
	})
	lines := strings.Split(source, "\n")
	for _, problem := range facts.GetSyntaxErrors() {
		err = cmp.Or(err, checkPosition(lines, problem.GetLine(), problem.GetColumn()))
	}
	for _, finding := range facts.GetFindings() {
		err = cmp.Or(err, checkPosition(lines, finding.GetLine(), finding.GetColumn()))
		if err == nil && !slices.Contains(append(sdk.AllCapabilities(), sdk.Load, sdk.Script), finding.GetCapability()) {
			err = fmt.Errorf("found the unknown capability %.40q: use only %s", finding.GetCapability(), strings.Join(sdk.AllCapabilities(), ", "))
		}
	}
	return facts, err
}

func checkPosition(lines []string, line, column uint32) error {
	if line < 1 || int(line) > len(lines) || column < 1 || int(column) > utf8.RuneCountInString(lines[line-1])+1 {
		return fmt.Errorf("reported line %d, column %d, which the source doesn't have: count both from 1, and columns in characters", line, column)
	}
	return nil
}

func inspectHello(ctx context.Context, p *pluginhost.Process, l *sdk.Language) error {
	facts, err := inspect(ctx, p, l, l.GetHello())
	switch {
	case err != nil:
		return err
	case len(facts.GetSyntaxErrors()) > 0:
		return fmt.Errorf("can't parse its own hello (%.200s): correct one of them", facts.GetSyntaxErrors()[0].GetMessage())
	case len(facts.GetFindings()) > 0:
		return fmt.Errorf("finds %.80q in its own hello: a hello program must use no capability", facts.GetFindings()[0].GetSymbol())
	}
	return nil
}

func planHello(ctx context.Context, p *pluginhost.Process, l *sdk.Language) error {
	// Not main, so that a plan with a fixed name shows.
	source := sourceFile(l, "greeting", l.GetHello())
	plan, err := plan(ctx, p, l, source)
	if err != nil {
		return err
	}
	if problems := plan.GetErrors(); len(problems) > 0 {
		return fmt.Errorf("can't plan its own hello (%.200s): correct one of them", problems[0].GetMessage())
	}
	if err := pluginhost.CheckPlan(plan, l.GetWorker() != nil); err != nil {
		return err
	}
	want := sdk.InWorkDir(source)
	if !slices.ContainsFunc(plan.GetFiles(), func(f *sdk.File) bool {
		return f.GetPath() == want.GetPath() && len(bytes.TrimSpace(f.GetContent())) > 0
	}) {
		return fmt.Errorf("made a plan without %s: put the source in work/, under the name that the request gives", want.GetPath())
	}
	return nil
}

func plan(ctx context.Context, p *pluginhost.Process, l *sdk.Language, source *sdk.File) (*sdk.RunPlan, error) {
	return callMethod(ctx, "Plan", func(ctx context.Context) (*sdk.RunPlan, error) {
		return p.Plan(ctx, &sdk.PlanRequest{Language: l.GetName(), Source: source})
	})
}

// callConcurrently checks that concurrent calls get the same answers as sequential ones.
func callConcurrently(ctx context.Context, p *pluginhost.Process, l *sdk.Language) error {
	type answers struct {
		facts *sdk.Facts
		plan  *sdk.RunPlan
		err   error
	}
	answer := func(i int) answers {
		blank := strings.Repeat("\n", i)
		facts, inspectErr := inspect(ctx, p, l, l.GetHello()+blank+")")
		plan, planErr := plan(ctx, p, l, sourceFile(l, "main", l.GetHello()+blank))
		return answers{facts, plan, cmp.Or(inspectErr, planErr)}
	}
	var together [concurrentCalls]answers
	var calls sync.WaitGroup
	for i := range together {
		calls.Go(func() { together[i] = answer(i) })
	}
	calls.Wait()
	for i, got := range together {
		if got.err != nil {
			return got.err
		}
		alone := answer(i)
		if alone.err != nil {
			return alone.err
		}
		if !proto.Equal(got.facts, alone.facts) || !proto.Equal(got.plan, alone.plan) {
			return errors.New("gave other answers to calls made at once than to the same calls made in turn: keep no state between calls")
		}
	}
	return nil
}
