package gitignore

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// maxSettingsFiles ends a loop of settings files that include each other.
const maxSettingsFiles = 100

// The usual places of a repository's parts.
const (
	usualGitDir = ".git"
	usualConfig = ".git/config"
	UsualHooks  = ".git/hooks"
)

// Part is a file or a folder that says what git runs. It need not exist.
type Part struct{ Path, Usual string }

var validHead = regexp.MustCompile(`^(ref:|[0-9a-fA-F]{40})`)

// RepositoryParts says where git finds the settings and hooks of a work tree or a bare repository.
func RepositoryParts(dir string) []Part {
	gitDir, common := findGitDirs(dir)
	if _, err := os.Lstat(filepath.Join(dir, ".git")); err != nil {
		if !validHead.MatchString(readText(filepath.Join(dir, "HEAD"))) {
			return nil
		}
		gitDir, common = dir, commonDir(dir)
	}
	parts := []Part{{gitDir, usualGitDir}, {common, usualGitDir}, {filepath.Join(common, "hooks"), UsualHooks}}
	config := readSettings(gitDir, common)
	for _, file := range config.files {
		parts = append(parts, Part{file, usualConfig})
	}
	for _, hooks := range config.hooks {
		parts = append(parts, Part{resolve(dir, hooks), UsualHooks})
	}
	return parts
}

type settings struct {
	// values are by "section.key" in lower case, without those of conditional includes.
	values map[string]string
	// files and hooks have every settings file and every core.hooksPath, whatever the conditions.
	files, hooks []string
}

func readSettings(gitDir, common string) *settings {
	home := homeDir()
	userDir := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), "git")
	userFiles := []string{filepath.Join(userDir, "config"), filepath.Join(home, ".gitconfig")}
	if file := os.Getenv("GIT_CONFIG_GLOBAL"); file != "" {
		userFiles = []string{file}
	}
	s := &settings{values: map[string]string{"core.excludesfile": filepath.Join(userDir, "ignore")}}
	for _, file := range slices.Concat([]string{cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig")}, userFiles,
		[]string{filepath.Join(common, "config"), filepath.Join(gitDir, "config.worktree")}) {
		s.read(file, false)
	}
	return s
}

func (s *settings) read(file string, conditional bool) {
	s.files = append(s.files, file)
	var section string
	for line := range strings.Lines(strings.TrimPrefix(readText(file), "\ufeff")) {
		if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
			// A quoted subsection can have brackets of its own.
			if name, rest, isQuoted := strings.Cut(header, `"]`); isQuoted {
				section, line = name, rest
			} else {
				section, line, _ = strings.Cut(header, "]")
			}
		}
		key, value, hasValue := strings.Cut(line, "=")
		if !hasValue {
			value = "true"
		}
		if key, value = strings.ToLower(section+"."+strings.TrimSpace(key)), unquote(value); !conditional {
			s.values[key] = value
		}
		switch includeIf := strings.HasPrefix(key, "includeif") && strings.HasSuffix(key, ".path"); {
		case value == "":
		case key == "core.hookspath":
			s.hooks = append(s.hooks, value)
		case (includeIf || key == "include.path") && len(s.files) < maxSettingsFiles:
			s.read(resolve(filepath.Dir(file), value), conditional || includeIf)
		}
	}
}

// unquote drops a value's quotes, backslashes and comment.
func unquote(value string) string {
	var plain []byte
	for i, quoted := 0, false; i < len(value) && (quoted || value[i] != '#' && value[i] != ';'); i++ {
		switch {
		case value[i] == '"':
			quoted = !quoted
			continue
		case value[i] == '\\' && i+1 < len(value):
			i++
		}
		plain = append(plain, value[i])
	}
	return strings.TrimSpace(string(plain))
}
