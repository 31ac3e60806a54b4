package runner

import (
	"io"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core"
	"sandbox/core/internal/foldercopy"
	"sandbox/core/internal/hosttree"
	"sandbox/core/sessionstore"
)

// maxConfigs bounds the settings files that a plan gets from a session or a mount.
const maxConfigs = 32

// addSessionConfigs gives the job's plan the settings that earlier calls left at the top of the session's folder.
func addSessionConfigs(job *core.Job, session *sessionstore.Session) error {
	language := job.Language.Describe()
	if language.ConfigFile == "" || !hasFile(session, language.ConfigFile) {
		return nil
	}
	var names []string
	for name, file := range session.Files {
		sent := slices.ContainsFunc(job.Files, func(sent core.Blob) bool { return sent.Path == name })
		if !strings.Contains(name, "/") && language.IsConfig(name) && file.Mode.IsRegular() && file.Size <= core.MaxCodeSize && !sent {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for _, name := range names[:min(len(names), maxConfigs)] {
		data, err := session.Read(name)
		if err != nil {
			return err
		}
		job.Files, job.Planned = append(slices.Clip(job.Files), core.Blob{Path: name, Data: data}), nil
	}
	return nil
}

// mountedConfigs reads the settings in the job's workdir and the folders above it, if that is in a mount. Their paths are
// those in the box. What a box could not read is passed over.
func mountedConfigs(job core.Job) (configs []core.Blob) {
	language := job.Language.Describe()
	if language.ConfigFile == "" {
		return nil
	}
	for _, mount := range job.Mounts {
		for dir := job.Workdir; dir != "/" && strings.HasPrefix(dir+"/", mount.Path+"/"); dir = path.Dir(dir) {
			folder := foldercopy.Tree(mount, job.Hidden)
			folder.Source = filepath.Join(mount.Source, filepath.FromSlash(strings.TrimPrefix(dir, mount.Path)))
			for _, name := range listFolder(folder) {
				if !language.IsConfig(name) || len(configs) == maxConfigs {
					continue
				}
				file := folder
				file.Source = filepath.Join(folder.Source, name)
				if data, ok := readConfig(file); ok {
					configs = append(configs, core.Blob{Path: path.Join(dir, name), Data: data})
				}
			}
		}
	}
	return configs
}

func listFolder(tree hosttree.Tree) []string {
	root, err := tree.Open()
	if err != nil {
		return nil
	}
	defer root.Close()
	folder, err := root.Open(".")
	if err != nil {
		return nil
	}
	defer folder.Close()
	names, _ := folder.Readdirnames(-1)
	slices.Sort(names)
	return names
}

func readConfig(tree hosttree.Tree) ([]byte, bool) {
	file, err := tree.OpenFile()
	if err != nil {
		return nil, false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(core.MaxCodeSize)+1))
	return data, err == nil && core.Size(len(data)) <= core.MaxCodeSize
}
