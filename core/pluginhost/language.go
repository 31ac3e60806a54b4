package pluginhost

import (
	"context"
	"path"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

// language implements [core.Language] with calls to its plugin.
type language struct {
	plugin      *plugin
	description *core.Description
	// siblings are all the languages of the plugin.
	siblings []*language
}

func (l *language) Describe() *core.Description { return l.description }

func (l *language) Inspect(ctx context.Context, source core.Blob, files []core.Blob) (core.Facts, error) {
	var facts core.Facts
	if err := l.inspect(ctx, source, "", &facts); err != nil {
		return core.Facts{}, err
	}
	for _, file := range files {
		if sibling := l.sibling(file.Path); sibling != nil {
			if err := sibling.inspect(ctx, core.Blob{Path: file.Path, Data: core.CleanText(file.Data)}, file.Path, &facts); err != nil {
				return core.Facts{}, err
			}
		}
	}
	slices.Sort(facts.Imports)
	facts.Imports = slices.Compact(facts.Imports)
	return facts, nil
}

// inspect adds one file's facts to the rest.
func (l *language) inspect(ctx context.Context, source core.Blob, label string, facts *core.Facts) error {
	if core.Size(len(source.Data)) > core.MaxCodeSize {
		return core.Errorf(core.ErrBadRequest, "the source file %q is larger than the limit of %s for code: split it", source.Path, core.MaxCodeSize)
	}
	found, err := call(ctx, l.plugin, func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.Facts, error) {
		return c.Inspect(ctx, &pluginpb.InspectRequest{Language: l.description.Name, Source: toFile(source)})
	})
	if err != nil {
		return err
	}
	facts.Imports = append(facts.Imports, found.GetImports()...)
	for _, e := range found.GetSyntaxErrors() {
		facts.SyntaxErrors = append(facts.SyntaxErrors, fromSyntaxError(e, label))
	}
	for _, f := range found.GetFindings() {
		facts.Findings = append(facts.Findings, core.Finding{
			Capability: f.GetCapability(), Symbol: excerpt(f.GetSymbol()), Line: int(f.GetLine()), Column: int(f.GetColumn()), File: label,
		})
	}
	return nil
}

// sibling gives the language of a file, if the same plugin serves it.
func (l *language) sibling(file string) *language {
	for _, other := range l.siblings {
		if slices.Contains(other.description.Extensions, strings.ToLower(path.Ext(file))) {
			return other
		}
	}
	return nil
}

func (l *language) Plan(ctx context.Context, source core.Blob, files []core.Blob, cell int) (core.Plan, error) {
	request := &pluginpb.PlanRequest{Language: l.description.Name, Source: toFile(source), Cell: uint32(cell)}
	for _, file := range files {
		if l.sibling(file.Path) != nil {
			request.Siblings = append(request.Siblings, toFile(core.Blob{Path: file.Path, Data: core.CleanText(file.Data)}))
		}
	}
	answer, err := call(ctx, l.plugin, func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.RunPlan, error) {
		return c.Plan(ctx, request)
	})
	if err != nil {
		return core.Plan{}, err
	}
	if err := CheckPlan(answer, l.description.Worker != nil); err != nil {
		return core.Plan{}, l.plugin.errorf("%w", err)
	}
	plan := core.Plan{Files: fromFiles(answer.GetFiles()), Run: fromStep(answer.GetRun()), Handoff: answer.GetHandoff()}
	if answer.GetBuild() != nil {
		plan.Build = &core.Build{Step: fromStep(answer.GetBuild())}
		if seed := answer.GetSeed(); seed != nil {
			plan.Build.Seed = &core.Seed{Files: fromFiles(seed.GetFiles()), Step: fromStep(seed.GetStep())}
		}
	}
	for _, e := range answer.GetErrors() {
		plan.Errors = append(plan.Errors, fromSyntaxError(e, e.GetFile()))
	}
	return plan, nil
}
