package pluginhost

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"time"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

// The exit codes of a Parser, which language.proto describes.
const (
	parserAccepted = 0
	parserRejected = 65
	parserBusy     = 75
)

var rejection = regexp.MustCompile(`^(\d{1,9}):(\d{1,9}): (.+)`)

// fallBackAll asks the toolchain about each source that the plugin's own parser could not read.
func fallBackAll(ctx context.Context, sources []*sourceFile, run core.ParserRunner) error {
	// No deadline interrupts a box, which may be waiting for the only download of its image.
	start, asked := time.Now(), 0
	for _, s := range sources {
		if s.facts.GetParser() == nil {
			continue
		}
		if asked++; asked > maxFallbacks {
			s.facts.Uninspected = fmt.Sprintf("sandbox's parser can't read it, and only %d files of a request go to the toolchain's", maxFallbacks)
			continue
		}
		if time.Since(start) > busyAfter {
			return errBusy
		}
		if err := s.fallBack(ctx, run); err != nil {
			return err
		}
	}
	return nil
}

// fallBack keeps the imports and findings so far, unless the toolchain gives complete ones.
func (s *sourceFile) fallBack(ctx context.Context, run core.ParserRunner) error {
	result, err := s.runParser(ctx, run)
	if err != nil {
		return err
	}
	const unknownSyntax = "it is valid, but uses syntax that sandbox's parser does not know"
	switch problem := rejection.FindSubmatch(result.Output); {
	case result.OverLimit:
		s.facts.Uninspected = "the toolchain's parser exceeded its limits on it"
	case result.ExitCode == parserBusy:
		return errBusy
	case result.ExitCode == parserRejected && problem != nil:
		line, _ := strconv.Atoi(string(problem[1])) // The pattern has checked both.
		column, _ := strconv.Atoi(string(problem[2]))
		s.facts.SyntaxErrors = []*pluginpb.SyntaxError{{Message: string(problem[3]), Line: uint32(max(line, 1)), Column: uint32(max(column, 1))}}
		s.facts.SyntaxConfirmed = s.facts.GetParser().GetConclusive()
	case result.ExitCode != parserAccepted:
		s.facts.Uninspected = "neither sandbox's parser nor the toolchain's could read it"
	case len(result.Output) == 0:
		s.facts.Uninspected = unknownSyntax
	default:
		facts, err := s.inspect(ctx, result.Output)
		if err != nil {
			return err
		}
		if facts.GetUninspected() == "" && len(facts.GetSyntaxErrors()) == 0 {
			s.facts = facts
		} else {
			s.facts.Uninspected = cmp.Or(facts.GetUninspected(), unknownSyntax)
		}
	}
	return nil
}

func (s *sourceFile) runParser(ctx context.Context, run core.ParserRunner) (core.ParserResult, error) {
	program := s.facts.GetParser().GetProgram()
	if name := program.GetPath(); core.CheckPath(name) != nil || path.Base(name) != name || !slices.Contains(s.language.description.Extensions, path.Ext(name)) {
		return core.ParserResult{}, s.language.plugin.errorf("has a parser named %.100q: it must be a plain name with one of the language's extensions", name)
	}
	if err := boxedParsers.acquire(ctx); err != nil {
		return core.ParserResult{}, err
	}
	defer boxedParsers.release()
	input := s.facts.GetParser().GetInput()
	if len(input) == 0 {
		input = s.Data
	}
	return run(ctx, s.language, core.Blob{Path: program.GetPath(), Data: program.GetContent()}, input)
}
