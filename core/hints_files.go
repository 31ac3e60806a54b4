package core

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
)

// maxNamedFiles is how many of a folder's files a hint names.
const maxNamedFiles = 10

const noDataFolderAdvice = `The landlock backend has no "` + DataFolder + `": use a relative path, which is in the working folder.`

// adviseMissing explains a file or a program that the code could not find.
func (t *task) adviseMissing(missing symptom, outcome Outcome, stderr string) string {
	switch {
	case outcome.Status != StatusError || t.ProjectDir != "": // a project's commands have explainProject
		return ""
	case missing.cause == "program":
		return fmt.Sprintf("The box has no program %.80q: do the work with a library, or have the user install the program.", missing.subject)
	case missing.cause != "file" || t.explainFailedRead(stderr) != "":
		return ""
	case missing.subject == "":
		return sentences("A file or folder that it needs is not in the box.", describeListing(outcome.Listing), t.howToSend())
	}
	name := t.boxPath(missing.subject)
	if outcome.Backend == "landlock" && within(path.Clean(missing.subject), DataFolder) {
		return noDataFolderAdvice
	}
	if strings.Contains(missing.subject, "://") {
		return fmt.Sprintf("%.200q is an address, and was opened as a file.", missing.subject)
	}
	listing, mounted := outcome.Listing, t.listMounts()
	known := slices.Clone(mounted)
	if listing != nil {
		for _, file := range listing.Files {
			known = append(known, path.Join(workFolder, file))
		}
	}
	if i := slices.IndexFunc(known, func(file string) bool { return strings.EqualFold(path.Base(file), path.Base(name)) }); i >= 0 {
		return fmt.Sprintf("%.200q was not found, but the box has %.200q: use that path.", missing.subject, known[i])
	}
	advice := []string{fmt.Sprintf("%.200q is not in the box.", missing.subject), describeListing(listing)}
	if len(mounted) > 0 {
		advice = append(advice, "The mounts have "+nameSome(mounted, false)+".")
	}
	if !t.inMount(name) {
		advice = append(advice, t.howToSend())
	}
	switch {
	case !within(name, workFolder) && !t.inMount(name):
		advice = append(advice, "To write a result, use a relative path.")
	case path.Dir(name) != workFolder:
		advice = append(advice, "To write it, make its folder first.")
	case path.Ext(name) == "":
		advice = append(advice, "If it is a folder to write to, make it first.")
	}
	return sentences(advice...)
}

// boxPath makes a path of the code's absolute, with the working folder under its usual name.
func (t *task) boxPath(name string) string {
	if !path.IsAbs(name) {
		return path.Join(cmp.Or(t.workdir, workFolder), name)
	}
	name = path.Clean(name)
	if within(name, DataFolder) && HasDataFolder(t.mounts) {
		return workFolder + strings.TrimPrefix(name, DataFolder)
	}
	return name
}

// listMounts gives some of the files in the read-only mounts that the call asked for, and the paths of its edit mounts.
func (t *task) listMounts() (files []string) {
	for _, mount := range t.box.Mounts {
		if mount.Mode == MountEdit {
			files = append(files, mount.Path+"/") // the box's copy may differ from the host's folder
			continue
		}
		for _, file := range listShare(mount.From, t.hidden().filter()).Files {
			files = append(files, path.Join(mount.Path, file.Path))
		}
	}
	return files
}

func describeListing(listing *Listing) string {
	switch {
	case listing == nil:
		return ""
	case len(listing.Files) == 0:
		return "The working folder has no files besides the code."
	}
	return "The working folder has " + nameSome(listing.Files, listing.Partial) + "."
}

func nameSome(names []string, more bool) string {
	var quoted []string
	for _, name := range names[:min(len(names), maxNamedFiles)] {
		quoted = append(quoted, fmt.Sprintf("%.80q", name))
	}
	if more || len(names) > maxNamedFiles {
		quoted = append(quoted, "and more")
	}
	return strings.Join(quoted, ", ")
}

// howToSend names the ways in which this caller can get a file into the box.
func (t *task) howToSend() string {
	var advice string
	switch {
	case t.LocalUser:
		return "Copy a file in with --file PATH, or mount its folder with --mount DIR."
	case t.NoShares:
		advice = `Send a file as "files": [{"path": NAME, "content": TEXT}].`
	case len(t.settings.Shares) == 0:
		advice = `Send a file as "files": [{"path": NAME, "content": TEXT}], or have the user add its folder to shares in config.toml, and then mount it.`
	default:
		advice = `Send a file as "files": [{"path": NAME, "content": TEXT}], or mount its folder with "mounts": [{"from": FOLDER}]. The user shares ` + nameSome(t.settings.Shares, false) + "."
	}
	if t.Session == "" {
		advice += " Files from earlier calls stay only in a session."
	}
	return advice
}

// straysNote is for results that the code wrote outside the working folder, and did not copy into it.
func (t *task) straysNote(outcome Outcome, returned []File) string {
	var strays []string
	for _, name := range outcome.Strays {
		// What is written to a mount is among the run's changes, also if the mount is under /tmp or the home folder.
		if slices.ContainsFunc(t.mounts, func(mount HostMount) bool { return strings.HasPrefix(name, mount.Path+"/") }) {
			continue
		}
		if inside, found := strings.CutPrefix(name, "/tmp/"); found && outcome.Backend == "landlock" {
			name = "$TMPDIR/" + inside
		}
		if !slices.ContainsFunc(returned, func(file File) bool { return path.Base(file.Path) == path.Base(name) }) {
			strays = append(strays, name)
		}
	}
	if len(strays) == 0 {
		return ""
	}
	fate := "Not kept"
	if t.Session != "" {
		fate = "Not returned, and not saved with the session"
	}
	place := "which is " + workFolder
	if outcome.Backend == "landlock" {
		place = "in which the code starts"
	}
	return fate + ": " + nameSome(strays, false) + ". To keep a file, write it to the working folder, " + place + "."
}
