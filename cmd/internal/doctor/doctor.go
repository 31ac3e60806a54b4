// Package doctor runs real programs in boxes, and reports which protections are enforced.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	cliadapter "sandbox/adapters/cli"
	"sandbox/core"
	"sandbox/core/procfs"
	"sandbox/core/system"
)

// Marks for a line of the report. Only a failure makes the whole check fail.
const (
	passed  = "ok"
	missing = "missing"
	failed  = "FAILED"
)

type checker struct {
	out     io.Writer
	engine  *core.Engine
	healthy bool
	// checkedInstallers is a set of plugins.
	checkedInstallers map[string]bool
}

// Run prints a report, and returns false if any check failed.
func Run(ctx context.Context, out io.Writer, sys *system.System) bool {
	c := &checker{out: out, engine: sys.ProbeEngine(), healthy: true, checkedInstallers: map[string]bool{}}
	overview, err := sys.Engine.Overview(ctx)
	if err != nil {
		c.report(failed, "config", err.Error())
		return false
	}
	c.report(passed, "config", fmt.Sprintf("home %s, mode %s (from %s)", sys.Config.Home(), overview.Mode, overview.ModeSource))
	c.reportPolicies(sys)
	c.reportUninspected(sys, overview.Languages)
	c.reportClaudeCode(ctx, sys.Config)
	for _, problem := range overview.PluginProblems {
		c.report(failed, "plugin", problem)
	}
	if overview.Backend.Name != "native" && procfs.AppArmorRestricts() {
		c.reportAppArmor()
	}
	if overview.Backend.Problem != "" {
		c.report(failed, "backend", overview.Backend.Problem)
		return false
	}
	c.report(passed, "backend", overview.Backend.Name)
	if sys.Workers != nil {
		c.reportWorkers(ctx, sys.Workers)
	}
	c.reportLimits(overview)
	c.checkLanguages(ctx, overview.Languages)
	if sys.Workers == nil {
		c.checkIsolation(ctx)
	} else {
		c.report("", "isolation", "not tried, as this machine's canaries prove nothing about another: run `sandbox doctor` on each worker")
	}
	return c.healthy
}

func (c *checker) report(mark, subject, detail string) {
	c.healthy = c.healthy && mark != failed
	fmt.Fprintf(c.out, "%-8s%-13s%s\n", mark, subject, core.Printable(detail))
}

func (c *checker) reportPolicies(sys *system.System) {
	switch files, err := sys.UserPolicies.Check(); {
	case err != nil:
		c.report(failed, "policies", err.Error())
	case len(files) > 0:
		c.report(passed, "policies", strings.Join(files, ", "))
	}
}

// reportUninspected finds the entries of policy.allow_uninspected that match nothing. Only the plugins know the names.
func (c *checker) reportUninspected(sys *system.System, languages []core.LanguageStatus) {
	settings, _ := sys.Config.Settings() // the overview has checked them
	var names []string
	for _, language := range languages {
		names = append(names, language.Name)
	}
	for _, entry := range settings.Rules.AllowUninspected {
		if !slices.Contains(names, entry) {
			c.report(failed, "config", fmt.Sprintf("policy.allow_uninspected has %q, which is no language's name: use one of %s", entry, strings.Join(names, ", ")))
		}
	}
}

func (c *checker) reportLimits(overview core.Overview) {
	limits := overview.Limits
	amounts := map[string]any{
		"memory": limits.MemoryBytes, "processes": limits.Processes, "cpu": limits.CPUs, "disk": limits.DiskBytes,
		"time": fmt.Sprintf("%gs", limits.TimeoutSeconds), "output": limits.OutputBytes,
	}
	for _, enforcement := range overview.Backend.Enforcement {
		detail := enforcement.How
		if amount, ok := amounts[enforcement.What]; ok {
			detail = fmt.Sprintf("%v, enforced by %s", amount, detail)
		}
		c.report("", enforcement.What, detail)
	}
}

func (c *checker) checkLanguages(ctx context.Context, statuses []core.LanguageStatus) {
	usable := 0
	for _, status := range statuses {
		if status.Problem != "" {
			c.report(missing, status.Name, status.Problem)
			continue
		}
		usable++
		if err := c.runHello(ctx, status.Name); err != nil {
			c.report(failed, status.Name, err.Error())
		} else {
			c.report(passed, status.Name, fmt.Sprintf("ran with %s (%s)", status.Executable, cmp.Or(status.Version, "version unknown")))
			c.checkInstaller(ctx, status.Name)
		}
	}
	if usable == 0 {
		c.report(failed, "languages", "none can run: install a toolchain, and keep the sandbox-plugin-* programs beside sandbox")
	}
}

func (c *checker) runHello(ctx context.Context, name string) error {
	language, err := c.engine.Languages.Lookup(ctx, name)
	if err != nil {
		return err
	}
	stdout, err := c.run(ctx, core.Request{Language: name, Code: language.Describe().Hello})
	if err == nil && stdout != "hello\n" {
		err = fmt.Errorf("its hello program printed %.80q: check the toolchain", stdout)
	}
	return err
}

// checkInstaller downloads nothing. A language works without an installer, so a lack is not a failure.
func (c *checker) checkInstaller(ctx context.Context, name string) {
	language, err := c.engine.Languages.Lookup(ctx, name)
	if err != nil {
		return // Its hello program has just run.
	}
	d := language.Describe()
	if d.Installer == nil || d.Installer.Check == "" || c.checkedInstallers[d.Plugin] {
		return
	}
	c.checkedInstallers[d.Plugin] = true
	if problem, err := c.run(ctx, core.Request{Language: name, Code: d.Installer.Check}); err != nil {
		c.report(failed, "packages", fmt.Sprintf("can't check the installer of %s: %v", name, err))
	} else if problem != "" {
		c.report(missing, "packages", fmt.Sprintf("none can be installed for %s, because %.400s", name, strings.TrimSpace(problem)))
	}
}

// run returns what a probe printed.
func (c *checker) run(ctx context.Context, request core.Request) (string, error) {
	result, err := c.engine.Run(ctx, core.Call{Request: request, Caller: core.Caller{Frontend: "doctor", Name: cliadapter.UserName()}})
	if err == nil && result.Status != core.StatusOK {
		err = fmt.Errorf("%s %.300s", result.Message, strings.TrimSpace(result.Stderr))
	}
	return result.Stdout, err
}
