package app

import (
	"fmt"
	"os"
	"path/filepath"

	"sandbox/core"
	"sandbox/core/config"
)

// openOutputFolder gives nil if the user has set no output_folder. It follows changes to the config.
func openOutputFolder(source *config.Source) (*core.FolderSink, error) {
	settings, err := source.Settings()
	if err != nil || settings.OutputFolder == "" {
		return nil, err
	}
	var folder *core.FolderSink
	if err = checkOutputFolder(settings.OutputFolder, source.Home()); err == nil {
		folder, err = core.OpenFolderSink(settings.OutputFolder, core.FolderOptions{})
	}
	if err != nil {
		return nil, fmt.Errorf("the code was not run, because the output folder %s can't be used (%w): have the user set output_folder in %s to another folder",
			settings.OutputFolder, err, source.Path())
	}
	return folder, nil
}

// checkOutputFolder refuses a folder in which a new file could become a policy, a plugin or a shell's start-up file.
func checkOutputFolder(folder, sandboxHome string) error {
	if isWithin(sandboxHome, folder) || isWithin(folder, sandboxHome) {
		return fmt.Errorf("code could then add to sandbox's own settings in %s", sandboxHome)
	}
	if home, err := os.UserHomeDir(); err == nil && isWithin(home, folder) {
		return fmt.Errorf("code could then add start-up files to the home folder %s", home)
	}
	return nil
}

// isWithin reports whether a path is a folder or lies beneath it. It compares files, because links and letter case can
// give one folder many names. Neither need exist yet.
func isWithin(path, folder string) bool {
	outer, err := os.Stat(folder)
	for ; path != folder; path = filepath.Dir(path) {
		if resolved, err := filepath.EvalSymlinks(path); err == nil {
			path = resolved
		}
		if info, statErr := os.Stat(path); err == nil && statErr == nil && os.SameFile(info, outer) {
			return true
		}
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}
