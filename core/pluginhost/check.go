package pluginhost

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/guest/wire"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

// CheckDescription says, as a clause that follows the plugin's name, why a host can't use a description.
func CheckDescription(description *pluginpb.Description) error {
	if version := description.GetProtocolVersion(); version != sdk.ProtocolVersion {
		return fmt.Errorf("speaks protocol %d, not %d: replace it with one built for this release", version, sdk.ProtocolVersion)
	}
	if len(description.GetLanguages()) == 0 {
		return errors.New("describes no language: it must describe at least one")
	}
	for _, l := range description.GetLanguages() {
		if err := cmp.Or(checkNames(l), checkHints(l.GetHints()), checkWorker(l.GetWorker()), checkInstaller(l.GetInstaller()),
			checkPattern(l.GetCompilerOptions().GetPattern()), checkToolchain(l.GetToolchain())); err != nil {
			return fmt.Errorf("describes the language %.40q with %w", l.GetName(), err)
		}
	}
	return nil
}

func checkNames(l *pluginpb.Language) error {
	for _, name := range append([]string{l.GetName()}, l.GetAliases()...) {
		if !isName(name) {
			return fmt.Errorf("the name %.40q: a name must be lower-case letters, digits and +#_-", name)
		}
	}
	for _, extension := range l.GetExtensions() {
		if name, dotted := strings.CutPrefix(extension, "."); !dotted || !isName(name) {
			return fmt.Errorf("the extension %.40q: an extension must be a dot and a lower-case name", extension)
		}
	}
	switch {
	case len(l.GetExtensions()) == 0:
		return errors.New("no file extension: it must have at least one")
	case len(l.GetToolchain().GetExecutables()) == 0:
		return errors.New("no executable to look for: its toolchain must name at least one")
	}
	return nil
}

func isName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+#_-") == ""
}

func checkHints(hints []*pluginpb.Hint) error {
	for _, hint := range hints {
		if err := checkPattern(hint.GetPattern()); err != nil {
			return err
		}
	}
	return nil
}

func checkPattern(pattern string) error {
	if _, err := regexp.Compile(pattern); err != nil {
		return fmt.Errorf("a pattern that doesn't compile (%s): it must be RE2", excerpt(err.Error()))
	}
	return nil
}

func checkToolchain(toolchain *pluginpb.Toolchain) error {
	for _, pattern := range toolchain.GetPaths() {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("the toolchain path %.100q: its wildcards must be *, ? or [...]", pattern)
		}
	}
	return checkPattern(toolchain.GetLocatePattern())
}

func checkWorker(worker *pluginpb.Worker) error {
	if worker == nil {
		return nil
	}
	return cmp.Or(checkFiles(worker.GetFiles()), checkStep("worker", worker.GetStep()))
}

func checkInstaller(installer *pluginpb.Installer) error {
	if installer == nil {
		return nil
	}
	if folder := installer.GetFolder(); !isName(folder) || slices.Contains(boxFolders(), folder) {
		return fmt.Errorf("the package folder %.40q: it must be a plain name that the box doesn't have yet", folder)
	}
	return cmp.Or(checkPattern(installer.GetPattern()), checkFiles(installer.GetFiles()), checkStep("installer", installer.GetStep()))
}

// CheckPlan says, as a clause that follows the plugin's name, why a plan can't be carried out.
func CheckPlan(plan *pluginpb.RunPlan, hasWorker bool) error {
	if len(plan.GetErrors()) > 0 {
		return nil
	}
	err := checkFiles(slices.Concat(plan.GetFiles(), plan.GetSeed().GetFiles()))
	if !hasWorker {
		err = cmp.Or(err, checkStep("run", plan.GetRun()))
	}
	if plan.GetBuild() != nil {
		err = cmp.Or(err, checkStep("build", plan.GetBuild()))
	}
	if plan.GetSeed() != nil {
		err = cmp.Or(err, checkStep("seed", plan.GetSeed().GetStep()))
	}
	if err != nil {
		return fmt.Errorf("made a plan with %w", err)
	}
	return nil
}

func checkStep(name string, step *pluginpb.Step) error {
	if len(step.GetCommand()) == 0 {
		return fmt.Errorf("an empty %s step: it must have a command", name)
	}
	return nil
}

func boxFolders() []string {
	return []string{wire.WorkDir, wire.SupportDir, wire.HomeDir, wire.OutputsDir, wire.BuildDir, wire.SeedDir}
}

func checkFiles(files []*pluginpb.File) error {
	for _, file := range files {
		folder, name, _ := strings.Cut(file.GetPath(), "/")
		if !slices.Contains(boxFolders(), folder) || core.CheckPath(name) != nil {
			return fmt.Errorf("the file %.100q, which is outside the box's folders: a path must be plain, and start with a folder such as work/ or support/", file.GetPath())
		}
	}
	return nil
}
