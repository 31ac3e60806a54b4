package pluginhost

import (
	"fmt"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/sdk"
	"sandbox/core/sdk/pluginpb"
)

// convert checks a plugin's description and turns it into the core's terms.
func (p *plugin) convert(description *pluginpb.Description) ([]*language, error) {
	if version := description.GetProtocolVersion(); version != sdk.ProtocolVersion {
		return nil, p.errorf("speaks protocol %d, not %d: replace it with one built for this release", version, sdk.ProtocolVersion)
	}
	if len(description.GetLanguages()) == 0 {
		return nil, p.errorf("describes no language: tell its author")
	}
	var languages []*language
	for _, l := range description.GetLanguages() {
		d := fromLanguage(l)
		d.Plugin, d.Revision = p.name, p.revision
		flaw := flawIn(d)
		if installer := l.GetInstaller(); installer != nil && flaw == "" {
			d.Installer, flaw = fromInstaller(installer)
		}
		if flaw != "" {
			return nil, p.errorf("describes the language %.40q with %s: tell its author", d.Name, flaw)
		}
		languages = append(languages, &language{plugin: p, description: d})
	}
	return languages, nil
}

func flawIn(d *core.Description) string {
	switch {
	case slices.ContainsFunc(append([]string{d.Name}, d.Aliases...), func(name string) bool { return !isName(name) }):
		return "a name that is not lower-case letters, digits and +#_-"
	case len(d.Extensions) == 0:
		return "no file extension"
	case slices.ContainsFunc(d.Extensions, func(e string) bool { return !strings.HasPrefix(e, ".") || !isName(e[1:]) }):
		return "an extension that is not a dot and a lower-case name"
	case len(d.Toolchain.Executables) == 0:
		return "no executable to look for"
	}
	return ""
}

func isName(name string) bool {
	return name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789+#_-") == ""
}

func fromLanguage(l *pluginpb.Language) *core.Description {
	t := l.GetToolchain()
	d := &core.Description{
		Name: l.GetName(), Aliases: l.GetAliases(), Extensions: l.GetExtensions(), Detects: l.GetDetects(), Image: l.GetImage(), Hello: l.GetHello(),
		Toolchain: core.ToolchainSpec{
			Executables: t.GetExecutables(), Variable: t.GetVariable(), LocateArgs: t.GetLocateArgs(), ExecutableInRoot: t.GetExecutableInRoot(),
			VersionArgs: t.GetVersionArgs(), Selectors: t.GetSelectors(), InstallHint: t.GetInstallHint(),
		},
	}
	if worker := l.GetWorker(); worker != nil {
		d.Worker = &core.Worker{Files: fromFiles(worker.GetFiles()), Step: fromStep(worker.GetStep()), Cells: worker.GetCells()}
	}
	for _, hint := range l.GetHints() {
		d.Hints = append(d.Hints, core.Hint{Pattern: hint.GetPattern(), Cause: hint.GetCause()})
	}
	return d
}

func fromInstaller(i *pluginpb.Installer) (installer *core.Installer, flaw string) {
	if !isName(i.GetFolder()) {
		return nil, "a package folder that is not a plain name"
	}
	return &core.Installer{
		Pattern: i.GetPattern(), Example: i.GetExample(), Files: fromFiles(i.GetFiles()), Step: fromStep(i.GetStep()), Folder: i.GetFolder(),
		RegistryArgs: i.GetRegistryArgs(), DefaultURLs: i.GetDefaultUrls(),
	}, ""
}

func fromStep(step *pluginpb.Step) core.Step {
	return core.Step{Command: step.GetCommand(), Variables: step.GetVariables()}
}

func fromFiles(files []*pluginpb.File) []core.Blob {
	blobs := make([]core.Blob, len(files))
	for i, file := range files {
		blobs[i] = core.Blob{Path: file.GetPath(), Data: file.GetContent()}
	}
	return blobs
}

func toFile(blob core.Blob) *pluginpb.File {
	return &pluginpb.File{Path: blob.Path, Content: blob.Data}
}

func fromSyntaxError(e *pluginpb.SyntaxError, file string) core.SyntaxError {
	return core.SyntaxError{Message: excerpt(e.GetMessage()), Line: int(e.GetLine()), Column: int(e.GetColumn()), File: file}
}

// excerpt makes a piece of the user's source fit for a message or a log.
func excerpt(text string) string { return core.Printable(fmt.Sprintf("%.200s", text)) }
