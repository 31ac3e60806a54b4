// Package pathalias finds the names by which the host's programs may reach a file, so that a list of names can't be
// evaded by another spelling or by a link.
package pathalias

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// Fold gives one spelling for all paths that some file system takes as the same. It has forward slashes and lower case,
// and lacks the characters that HFS+ ignores, and the stream names and trailing dots and spaces that Windows drops.
func Fold(path string) string {
	var folded strings.Builder
	for name := range strings.FieldsFuncSeq(strings.Map(foldRune, path), func(r rune) bool { return r == '/' || r == '\\' }) {
		name, _, _ = strings.Cut(name, ":")
		folded.WriteString("/" + strings.TrimRight(ligatures.Replace(name), ". "))
	}
	return folded.String()
}

// ligatures are the letters that full case folding, as on APFS and ext4, turns into several ASCII ones.
var ligatures = strings.NewReplacer("ß", "ss", "ﬀ", "ff", "ﬁ", "fi", "ﬂ", "fl", "ﬃ", "ffi", "ﬄ", "ffl", "ﬅ", "st", "ﬆ", "st")

func foldRune(r rune) rune {
	if r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
		return -1
	}
	return unicode.ToLower(unicode.ToUpper(r))
}

// Links maps the folded paths of symbolic links to those of their targets.
type Links map[string]string

// FindLinks looks where settings are usually linked from: at the top of each folder, in its dot folders and in git's hooks.
func FindLinks(folders []string) Links {
	links := Links{}
	for _, folder := range folders {
		for _, pattern := range []string{".*", ".*/*", ".git/hooks/*"} {
			names, _ := fs.Glob(os.DirFS(folder), pattern) // it fails only for a malformed pattern
			for _, name := range names {
				links.add(filepath.Join(folder, name))
			}
		}
	}
	return links
}

func (l Links) add(link string) {
	target, err := os.Readlink(link)
	if err != nil {
		return
	}
	if resolved, err := filepath.EvalSymlinks(link); err == nil {
		target = resolved
	} else if !filepath.IsAbs(target) {
		target = filepath.Join(filepath.Dir(link), target) // a change may be about to make it
	}
	l[Fold(link)] = Fold(target)
}

// Names gives a path folded, and then as each link that leads to it spells it.
func (l Links) Names(path string) []string {
	names := []string{Fold(path)}
	for link, target := range l {
		if rest, ok := strings.CutPrefix(names[0], target); ok && (rest == "" || rest[0] == '/') {
			names = append(names, link+rest)
		}
	}
	return names
}
