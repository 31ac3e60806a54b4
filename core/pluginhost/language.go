package pluginhost

import (
	"context"
	"path"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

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

// sibling returns the language of a file, if the same plugin serves it.
func (l *language) sibling(file string) *language {
	for _, other := range l.siblings {
		if slices.Contains(other.description.Extensions, strings.ToLower(path.Ext(file))) {
			return other
		}
	}
	return nil
}

func (l *language) isConfig(file core.Blob) bool {
	return core.Size(len(file.Data)) <= core.MaxCodeSize &&
		slices.ContainsFunc(l.siblings, func(other *language) bool { return other.description.IsConfig(file.Path) })
}

func (l *language) Plan(ctx context.Context, source core.Blob, files []core.Blob, cell int) (core.Plan, error) {
	return l.plan(ctx, &pluginpb.PlanRequest{Cell: uint32(cell)}, source, files)
}

func (l *language) PlanWithValue(ctx context.Context, source core.Blob, files []core.Blob) (core.Plan, error) {
	return l.plan(ctx, &pluginpb.PlanRequest{LastValue: true}, source, files)
}

func (l *language) PlanWithOptions(ctx context.Context, source core.Blob, files []core.Blob, options []string) (core.Plan, error) {
	return l.plan(ctx, &pluginpb.PlanRequest{CompilerOptions: options}, source, files)
}

func (l *language) PlanGraded(ctx context.Context, source core.Blob, files []core.Blob, options []string, lastValue bool) (core.Plan, error) {
	return l.plan(ctx, &pluginpb.PlanRequest{Graded: true, CompilerOptions: options, LastValue: lastValue}, source, files)
}

func (l *language) plan(ctx context.Context, request *pluginpb.PlanRequest, source core.Blob, files []core.Blob) (core.Plan, error) {
	// A worker's plugin may allow less than the dispatcher's did.
	if err := l.description.CheckCompilerOptions(request.GetCompilerOptions()); err != nil {
		return core.Plan{}, err
	}
	request.Language, request.Source = l.description.Name, toFile(source)
	for _, file := range files {
		if l.sibling(file.Path) != nil || l.isConfig(file) {
			request.Siblings = append(request.Siblings, toFile(core.Blob{Path: file.Path, Data: core.CleanText(file.Data)}))
		}
	}
	answer, err := callParser(ctx, l.plugin, proto.Size(request), func(ctx context.Context, c pluginpb.PluginClient) (*pluginpb.RunPlan, error) {
		return c.Plan(ctx, request)
	})
	if err != nil {
		return core.Plan{}, err
	}
	if timedOut(answer.GetErrors()) {
		return core.Plan{}, errBusy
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
