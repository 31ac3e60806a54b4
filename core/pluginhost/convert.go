package pluginhost

import (
	"fmt"

	"sandbox/core"
	"sandbox/core/sdk/pluginpb"
)

func fromLanguage(l *pluginpb.Language) *core.Description {
	t := l.GetToolchain()
	d := &core.Description{
		Name: l.GetName(), Aliases: l.GetAliases(), Extensions: l.GetExtensions(), Detects: l.GetDetects(), Image: l.GetImage(), Hello: l.GetHello(),
		ConfigFile: l.GetConfigFile(), SlowSeed: l.GetSlowSeed(),
		Toolchain: core.ToolchainSpec{
			Executables: t.GetExecutables(), Variable: t.GetVariable(), LocateArgs: t.GetLocateArgs(), ExecutableInRoot: t.GetExecutableInRoot(),
			VersionArgs: t.GetVersionArgs(), Selectors: t.GetSelectors(), InstallHint: t.GetInstallHint(), LocateVariables: t.GetLocateVariables(),
			LocatePattern: t.GetLocatePattern(), Paths: t.GetPaths(),
		},
	}
	if options := l.GetCompilerOptions(); options != nil {
		d.CompilerOptions = &core.CompilerOptions{Pattern: options.GetPattern(), Example: options.GetExample()}
	}
	if worker := l.GetWorker(); worker != nil {
		d.Worker = &core.Worker{Files: fromFiles(worker.GetFiles()), Step: fromStep(worker.GetStep()), Cells: worker.GetCells(), Forks: worker.GetForks()}
	}
	if i := l.GetInstaller(); i != nil {
		d.Installer = &core.Installer{
			Pattern: i.GetPattern(), Example: i.GetExample(), Files: fromFiles(i.GetFiles()), Step: fromStep(i.GetStep()), Folder: i.GetFolder(),
			RegistryArgs: i.GetRegistryArgs(), DefaultURLs: i.GetDefaultUrls(), Check: i.GetCheck(),
		}
	}
	for _, hint := range l.GetHints() {
		d.Hints = append(d.Hints, core.Hint{Pattern: hint.GetPattern(), Cause: hint.GetCause()})
	}
	return d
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
