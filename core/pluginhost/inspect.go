package pluginhost

import (
	"context"
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"sandbox/core"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

// These bound the inspection of one request. They are counts and not times, so they give the same verdict under any load.
const (
	maxInspected = 4 * core.MiB
	maxFallbacks = 8
)

// sourceFile is one source of a request, with what is known of it.
type sourceFile struct {
	core.Blob
	language *language
	// label is empty for the main source.
	label string
	facts *pluginpb.Facts
}

var _ core.FallbackInspector = (*language)(nil)

func (l *language) Inspect(ctx context.Context, source core.Blob, files []core.Blob) (core.Facts, error) {
	return l.InspectWithFallback(ctx, source, files, nil)
}

func (l *language) InspectWithFallback(ctx context.Context, source core.Blob, files []core.Blob, run core.ParserRunner) (core.Facts, error) {
	sources := []*sourceFile{{Blob: source, language: l}}
	for _, file := range files {
		if sibling := l.sibling(file.Path); sibling != nil {
			sources = append(sources, &sourceFile{Blob: core.Blob{Path: file.Path, Data: core.CleanText(file.Data)}, language: sibling, label: file.Path})
		}
	}
	for _, s := range sources {
		if core.Size(len(s.Data)) > core.MaxCodeSize {
			return core.Facts{}, core.Errorf(core.ErrBadRequest, "the source file %q is larger than the limit of %s for code: split it", s.Path, core.MaxCodeSize)
		}
	}
	if err := inspectAll(ctx, sources); err != nil {
		return core.Facts{}, err
	}
	if run != nil {
		if err := fallBackAll(ctx, sources, run); err != nil {
			return core.Facts{}, err
		}
	}
	return combine(sources), nil
}

func inspectAll(ctx context.Context, sources []*sourceFile) (err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, busyAfter, errBusy)
	defer cancel()
	room := maxInspected
	for _, s := range sources {
		size := core.Size(len(s.Data))
		if size > room {
			s.facts = &pluginpb.Facts{Uninspected: fmt.Sprintf("the request has more than %s of source", maxInspected)}
			continue
		}
		room -= size
		if s.facts, err = s.inspect(ctx, nil); err != nil {
			return err
		}
	}
	return nil
}

func (s *sourceFile) inspect(ctx context.Context, parsed []byte) (*pluginpb.Facts, error) {
	request := &pluginpb.InspectRequest{Language: s.language.description.Name, Source: toFile(s.Blob), Parsed: parsed, Sibling: s.label != ""}
	facts, err := callParser(ctx, s.language.plugin, proto.Size(request), func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.Facts, error) {
		return c.Inspect(ctx, request)
	})
	if err != nil {
		return nil, err
	}
	if timedOut(facts.GetSyntaxErrors()) {
		return nil, errBusy
	}
	if slices.ContainsFunc(facts.GetSyntaxErrors(), func(e *pluginpb.SyntaxError) bool { return e.GetMessage() == sdk.TooComplex }) {
		facts.Uninspected = sdk.TooComplex
	}
	return facts, nil
}

func combine(sources []*sourceFile) (all core.Facts) {
	all.Packages = sources[0].facts.GetPackages()
	for _, s := range sources {
		all.Imports = append(all.Imports, s.facts.GetImports()...)
		for _, site := range s.facts.GetImportSites() {
			all.ImportSites = append(all.ImportSites, core.ImportSite{Name: site.GetName(), Line: int(site.GetLine()), File: s.label})
		}
		for _, f := range s.facts.GetFindings() {
			all.Findings = append(all.Findings, core.Finding{
				Capability: f.GetCapability(), Symbol: excerpt(f.GetSymbol()), Line: int(f.GetLine()), Column: int(f.GetColumn()), File: s.label,
			})
		}
		if reason := s.facts.GetUninspected(); reason != "" {
			all.Uninspected = append(all.Uninspected, core.Uninspected{File: s.label, Reason: excerpt(reason)})
			continue
		}
		for _, e := range s.facts.GetSyntaxErrors() {
			all.SyntaxErrors = append(all.SyntaxErrors, fromSyntaxError(e, s.label))
			all.SyntaxConfirmed = all.SyntaxConfirmed || s == sources[0] && s.facts.GetSyntaxConfirmed()
		}
	}
	slices.Sort(all.Imports)
	all.Imports = slices.Compact(all.Imports)
	return all
}
