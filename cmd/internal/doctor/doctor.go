// Package doctor tries the real thing, and reports what holds.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/procfs"
	"sandbox/core/system"
)

// Marks for a line of the report. Only a failure makes the examination fail.
const (
	passed  = "ok"
	missing = "missing"
	failed  = "FAILED"
)

type examination struct {
	out     io.Writer
	engine  *core.Engine
	healthy bool
}

// Examine prints a report, and says whether nothing failed.
func Examine(ctx context.Context, out io.Writer, sys *system.System) bool {
	e := &examination{out: out, engine: sys.ProbeEngine(), healthy: true}
	overview, err := sys.Engine.Overview(ctx)
	if err != nil {
		e.report(failed, "config", err.Error())
		return false
	}
	e.report(passed, "config", fmt.Sprintf("home %s, mode %s (from %s)", sys.Config.Home(), overview.Mode, overview.ModeSource))
	e.reportPolicies(sys)
	e.reportClaudeCode(ctx, sys.Config)
	for _, problem := range overview.PluginProblems {
		e.report(failed, "plugin", problem)
	}
	if overview.Backend.Name != "native" && procfs.AppArmorRestricts() {
		e.reportAppArmor()
	}
	if overview.Backend.Problem != "" {
		e.report(failed, "backend", overview.Backend.Problem)
		return false
	}
	e.report(passed, "backend", overview.Backend.Name)
	if sys.Workers != nil {
		e.reportWorkers(ctx, sys.Workers)
	}
	e.reportLimits(overview)
	e.tryLanguages(ctx, overview.Languages)
	if sys.Workers == nil {
		e.tryIsolation(ctx)
	} else {
		e.report("", "isolation", "not tried, as this machine's canaries prove nothing about another: run `sandbox doctor` on each worker")
	}
	return e.healthy
}

func (e *examination) report(mark, subject, detail string) {
	e.healthy = e.healthy && mark != failed
	fmt.Fprintf(e.out, "%-8s%-13s%s\n", mark, subject, core.Printable(detail))
}

func (e *examination) reportPolicies(sys *system.System) {
	switch files, err := sys.UserPolicies.Check(); {
	case err != nil:
		e.report(failed, "policies", err.Error())
	case len(files) > 0:
		e.report(passed, "policies", strings.Join(files, ", "))
	}
}

func (e *examination) reportLimits(overview core.Overview) {
	limits := overview.Limits
	amounts := map[string]any{
		"memory": limits.MemoryBytes, "processes": limits.Processes, "cpu": limits.CPUs, "disk": limits.DiskBytes,
		"time": fmt.Sprintf("%gs", limits.TimeoutSeconds), "output": limits.OutputBytes,
	}
	for _, enforcement := range overview.Backend.Enforcement {
		detail := enforcement.How
		if amount, ok := amounts[enforcement.What]; ok {
			detail = fmt.Sprintf("%v, held by %s", amount, detail)
		}
		e.report("", enforcement.What, detail)
	}
}

func (e *examination) tryLanguages(ctx context.Context, statuses []core.LanguageStatus) {
	usable := 0
	for _, status := range statuses {
		if status.Problem != "" {
			e.report(missing, status.Name, status.Problem)
			continue
		}
		usable++
		if err := e.sayHello(ctx, status.Name); err != nil {
			e.report(failed, status.Name, err.Error())
		} else {
			e.report(passed, status.Name, fmt.Sprintf("ran with %s (%s)", status.Executable, cmp.Or(status.Version, "version unknown")))
		}
	}
	if usable == 0 {
		e.report(failed, "languages", "none can run: install a toolchain, and keep the sandbox-plugin-* programs beside sandbox")
	}
}

func (e *examination) sayHello(ctx context.Context, name string) error {
	language, err := e.engine.Languages.Lookup(ctx, name)
	if err != nil {
		return err
	}
	stdout, err := e.run(ctx, core.Request{Language: name, Code: language.Describe().Hello})
	if err == nil && stdout != "hello\n" {
		err = fmt.Errorf("its greeting printed %.80q: check the toolchain", stdout)
	}
	return err
}

// run gives what a probe printed.
func (e *examination) run(ctx context.Context, request core.Request) (string, error) {
	result, err := e.engine.Run(ctx, core.Call{Request: request, Caller: core.Caller{Frontend: "doctor", Name: cliadapter.UserName()}})
	if err == nil && result.Status != core.StatusOK {
		err = fmt.Errorf("%s %.300s", result.Message, strings.TrimSpace(result.Stderr))
	}
	return result.Stdout, err
}
