package pathalias

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sandbox/core/internal/gitignore"
)

const (
	// settingsDepth reaches .config/fish/config.fish from a folder that is too large to search whole.
	settingsDepth = 3
	anyDepth      = 1 << 10
	maxHops       = 40
	// maxText bounds the bytes of all paths and names, which a few links that a box made can multiply.
	maxText = 64 << 20
)

// Links has the other names of the host's paths. It is not safe for concurrent use.
type Links struct {
	// targets and routes have names by folded path. A target passes its names on to what is in it. A route is a path on the way
	// to a target, so replacing it would lead the name elsewhere.
	targets, routes map[string][]string
	folders         map[string][]string
	text            int
}

// FindLinks searches the whole of each changed folder. It also searches the settings in the folders above them and in the
// folders that are given as homes.
func FindLinks(ctx context.Context, changed, homes []string) (*Links, error) {
	l := &Links{targets: map[string][]string{}, routes: map[string][]string{}, folders: map[string][]string{}}
	around := slices.Clone(homes)
	for _, folder := range changed {
		if err := l.search(ctx, folder, folder, anyDepth, true); err != nil {
			return nil, err
		}
		for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			around = append(around, filepath.Dir(folder))
		}
	}
	slices.Sort(around)
	for _, folder := range slices.Compact(around) {
		if err := l.search(ctx, l.add(folder, folder), folder, settingsDepth, false); err != nil {
			return nil, err
		}
	}
	return l, nil
}

// search takes a folder with its links resolved, and the name by which it was reached. Unless all is set, it enters only the
// folders whose names start with a dot.
func (l *Links) search(ctx context.Context, dir, name string, depth int, all bool) error {
	entries, _ := os.ReadDir(dir) // The user's programs can't list it either.
	for _, entry := range entries {
		base := entry.Name()
		if base == ".git" || base == "HEAD" && filepath.Base(name) != ".git" {
			for _, part := range gitignore.RepositoryParts(dir) {
				as := filepath.Join(name, part.Usual)
				if target := l.add(as, part.Path); part.Usual == gitignore.UsualHooks && depth > 1 {
					l.addLinksIn(target, as)
				}
			}
		}
		if !entry.IsDir() && entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) == 0 {
			continue
		}
		path, as, below := filepath.Join(dir, base), filepath.Join(name, base), depth-1
		enter := (all || base[0] == '.') && !holdsNoSettings(name, base)
		if !entry.IsDir() {
			path, below = l.add(as, path), min(below, settingsDepth-1)
			enter = enter && (base[0] == '.' || strings.HasPrefix(filepath.Base(name), "."))
		}
		if l.text > maxText {
			return tooMany(name)
		}
		if enter && below > 0 {
			if err := l.search(ctx, path, as, below, true); err != nil {
				return err
			}
		}
	}
	return ctx.Err()
}

func tooMany(path string) error {
	return fmt.Errorf("too many symbolic links lead to or from %.200q to tell which paths are protected: remove some", path)
}

// holdsNoSettings knows the large folders that belong to other projects, or have only data.
func holdsNoSettings(dir, base string) bool {
	in := filepath.Base(dir) + "/" + base
	return base == "node_modules" || in == ".git/objects" || in == ".claude/worktrees"
}

func (l *Links) addLinksIn(dir, name string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type() == fs.ModeSymlink {
			l.add(filepath.Join(name, entry.Name()), filepath.Join(dir, entry.Name()))
		}
	}
}

// add records that a name leads where path does, and returns that place.
func (l *Links) add(name, path string) string {
	if l.text > maxText {
		return path
	}
	target, route := Resolve(path)
	l.targets[Fold(target)] = append(l.targets[Fold(target)], name)
	for _, step := range route {
		l.text += len(step)
		// The folders above a name are on its route in any case, and don't take the name.
		if !strings.HasPrefix(name, step+string(filepath.Separator)) {
			l.routes[Fold(step)] = append(l.routes[Fold(step)], name)
		}
	}
	return target
}

// Resolve follows the links in an absolute path, which need not exist. The route has every path that it passed.
func Resolve(path string) (target string, route []string) {
	var rest []string
	follow := func(to string) {
		if volume := filepath.VolumeName(to); filepath.IsAbs(to) {
			target, to = volume+string(filepath.Separator), to[len(volume):]
		}
		rest = append(strings.Split(filepath.ToSlash(to), "/"), rest...)
	}
	follow(path)
	for hops := 0; len(rest) > 0; {
		element := rest[0]
		target, rest = filepath.Join(target, element), rest[1:]
		if element == "" || element == "." || element == ".." {
			continue
		}
		route = append(route, target)
		if to, err := os.Readlink(target); err == nil && hops < maxHops {
			target, hops = filepath.Dir(target), hops+1
			follow(to)
		}
	}
	return target, route
}

// Names gives a path folded, and then its other spellings and the names that lead to it.
func (l *Links) Names(path string) ([]string, error) {
	names := []string{Fold(path)}
	var others []string
	for _, name := range slices.Concat([]string{path}, l.through(path, names[0]), l.routes[names[0]]) {
		if name != path {
			l.text += len(name)
		}
		// Where a colon or a backslash is an ordinary character, folding would hide what a name ends in.
		if others = append(others, Fold(name)); strings.ContainsAny(filepath.ToSlash(name[len(filepath.VolumeName(name)):]), `:\`) {
			others = append(others, Fold(plainCharacters.Replace(filepath.ToSlash(name))))
		}
	}
	if l.text > maxText {
		return nil, tooMany(path)
	}
	slices.Sort(others)
	return append(names, slices.DeleteFunc(slices.Compact(others), func(name string) bool { return name == names[0] })...), nil
}

var plainCharacters = strings.NewReplacer(":", "_", `\`, "_")

// through gives the names that a path has as a target, or from a target above it.
func (l *Links) through(path, folded string) []string {
	names := slices.Clone(l.targets[folded])
	if dir := filepath.Dir(path); dir != path {
		above, known := l.folders[dir]
		if !known {
			above = l.through(dir, Fold(dir))
			slices.Sort(above)
			above = slices.Compact(above)
			l.folders[dir] = above
			for _, name := range above {
				l.text += len(name)
			}
		}
		if l.text > maxText {
			return nil
		}
		for _, name := range above {
			names = append(names, filepath.Join(name, filepath.Base(path)))
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == path })
}
