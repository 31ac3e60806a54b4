package core

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// fallbackProjectPath is where a box has a project whose own path is among the box's programs, such as /usr/src/app.
const fallbackProjectPath = "/project"

// resolveProject turns [Call.ProjectDir] into an edit mount and a workdir.
func (e *Engine) resolveProject(t *task) error {
	switch {
	case t.ProjectDir == "":
		return nil
	case !t.LocalUser || e.Projects == nil:
		return Errorf(ErrForbidden, "only the machine's own user can have a project found: give an edit mount and a workdir")
	}
	root, dir, err := e.Projects.Find(t.ProjectDir)
	if err != nil {
		return err
	}
	at := path.Clean(pathInBox(root))
	if within(at, "/usr") {
		at = fallbackProjectPath
	}
	t.Mounts = slices.Concat([]Mount{{From: root, Path: at, Mode: MountEdit}}, t.Mounts)
	if !path.IsAbs(t.Workdir) {
		t.Workdir = path.Join(at, filepath.ToSlash(strings.TrimPrefix(dir, root)), t.Workdir)
	}
	return nil
}

// resolveProjectTools equips a shell that starts in an edit mount. What it adds is not stored with a session, so that each
// call is given only what its own caller may have.
func (e *Engine) resolveProjectTools(t *task) {
	workdir := t.workdir
	i := slices.IndexFunc(t.mounts, func(mount HostMount) bool { return mount.Edit && within(workdir, mount.Path) })
	isShell := i >= 0 && t.language.Describe().Name == ShellLanguage
	// A session's other calls get the same folders and limits, or each change of language would replace its box.
	if i < 0 && t.Session != "" {
		if i = slices.IndexFunc(t.mounts, func(mount HostMount) bool { return mount.Edit }); i >= 0 {
			workdir = t.mounts[i].Path
		}
	}
	if i < 0 || e.Projects == nil || !isShell && t.Session == "" {
		return
	}
	t.trustedProject = t.LocalUser || t.settings.writableFolders().contain(t.mounts[i].Source)
	query := ProjectQuery{Project: t.mounts[i], Workdir: workdir, Mounts: t.mounts, Hidden: t.hidden(), MayReadHost: t.trustedProject}
	if t.Session == "" {
		query.Code = t.Code
	} else if t.ProjectDir != "" {
		query.StateDir = workFolder
	}
	if t.project = e.Projects.Tools(query); !isShell {
		t.project.Variables, t.project.PathFirst, t.project.PathLast, t.project.Programs = nil, nil, nil, nil
	}
	if dir := t.project.GitFolder; dir != "" {
		at := path.Clean(pathInBox(dir))
		if err := t.checkMountPath(at); err == nil {
			t.mounts = append(t.mounts, HostMount{Root: dir, Source: dir, Path: at})
			t.projectMounts = append(t.projectMounts, Mount{From: dir, Path: at, Mode: MountRead})
		} else if !t.inMount(at) {
			t.project.Notes = append(t.project.Notes, fmt.Sprintf("Git does not work in the box, because its folder %.200q %v.", dir, err))
		}
	}
	for _, folder := range t.project.Folders {
		t.projectMounts = append(t.projectMounts, Mount{From: folder.Dir, Path: path.Clean(pathInBox(folder.Dir)), Mode: MountRead})
	}
}

// withProjectPrograms counts a word that names one of the project's own commands as eval. The parser goes by names, and
// would take even ls for the system's.
func (t *task) withProjectPrograms(findings []Finding) []Finding {
	if len(t.project.Programs) == 0 {
		return findings
	}
	seen, unquote := map[string]bool{}, strings.NewReplacer(`"`, "", "'", "", `\`, "")
	for _, finding := range findings {
		seen[finding.Symbol] = seen[finding.Symbol] || finding.Capability == "eval"
	}
	for i, line := range strings.Split(string(t.source.Data), "\n") {
		for _, word := range strings.FieldsFunc(unquote.Replace(line), func(r rune) bool { return strings.ContainsRune(" \t;&|()<>`", r) }) {
			if t.project.Programs[word] && !seen[word] {
				seen[word], findings = true, append(findings, Finding{Capability: "eval", Symbol: word, Line: i + 1, Column: max(1, strings.Index(line, word)+1)})
			}
		}
	}
	return findings
}

// allMounts lists every host folder that the box gets for this call, for the policy, the approval and the audit log.
func (t *task) allMounts() []Mount { return slices.Concat(t.box.Mounts, t.projectMounts) }

// defaultLimits gives those that apply where the call names none. Work on a project starts at the ceilings, because a
// build needs far more than a snippet.
func (t *task) defaultLimits() Limits {
	limits := t.settings.Limits
	if !t.trustedProject && t.ProjectDir == "" {
		return limits
	}
	limits.Memory, limits.Disk = t.settings.Ceilings()
	limits.Timeout = min(cmp.Or(t.settings.Project.Timeout, limits.Timeout), t.maxTimeout())
	if t.ProjectDir != "" {
		limits.CPUs, limits.Processes = cmp.Or(t.settings.Project.CPUs, limits.CPUs), cmp.Or(t.settings.Project.Processes, limits.Processes)
	}
	return limits
}

func (t *task) maxTimeout() time.Duration {
	if t.ProjectDir == "" {
		return t.settings.MaxTimeout
	}
	return cmp.Or(t.settings.Project.MaxTimeout, t.settings.MaxTimeout)
}

func (t *task) checkTerminal() error {
	if language := t.language.Describe(); t.Terminal != nil && language.Worker != nil {
		return Errorf(ErrBadRequest, "%s code can't have a terminal: start its interpreter from Bash", language.Name)
	}
	return nil
}
