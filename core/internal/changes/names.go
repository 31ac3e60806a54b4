package changes

import (
	"fmt"
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxNameLength = 255
	maxPathLength = 4095
	maxDepth      = 128
)

// usableName reports whether the host can have a file of this name, and whether policy and people can be shown it faithfully.
func usableName(name string) bool {
	return len(name) <= maxNameLength && utf8.ValidString(name) && hostAllowsName(name)
}

// windowsAllowsName refuses the names that Windows takes for a device, a stream or another file.
func windowsAllowsName(name string) bool {
	if strings.ContainsAny(name, `\:*?"<>|`) || strings.ContainsFunc(name, unicode.IsControl) || strings.TrimRight(name, ". ") != name {
		return false
	}
	stem, _, _ := strings.Cut(strings.ToUpper(name), ".")
	stem = strings.TrimRight(stem, " ")
	if port := strings.TrimRight(stem, "0123456789¹²³"); (port == "COM" || port == "LPT") && utf8.RuneCountInString(stem) == 4 {
		return false
	}
	return !slices.Contains([]string{"CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$"}, stem)
}

// fold gives one spelling to all the names that some file system takes for the same: it drops letter case, the composition of
// accents, and the invisible characters that HFS+ skips.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Cf, r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, norm.NFD.String(name))
}

func inGit(name string) bool { return strings.Contains("/"+fold(name)+"/", "/.git/") }

// ancestors yields the folders of a relative path, the nearest first.
func ancestors(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if !yield(dir) {
				return
			}
		}
	}
}

// someOf quotes the first few names, and counts the rest.
func someOf(names []string, most int) string {
	var quoted []string
	for _, name := range names[:min(most, len(names))] {
		quoted = append(quoted, fmt.Sprintf("%.200q", name))
	}
	if len(names) > most {
		return strings.Join(quoted, ", ") + " and " + strconv.Itoa(len(names)-most) + " more"
	}
	return strings.Join(quoted, ", ")
}
