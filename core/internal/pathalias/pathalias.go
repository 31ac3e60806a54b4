// Package pathalias finds the names by which the host's programs may reach a file, so that a list of names can't be
// evaded by another spelling or by a link.
package pathalias

import (
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Fold gives one spelling for all paths that some file system takes as the same. It has forward slashes, lower case and
// composed accents, and lacks the characters that HFS+ ignores, and the stream names and trailing dots and spaces
// that Windows drops.
func Fold(path string) string {
	var folded strings.Builder
	for name := range strings.FieldsFuncSeq(norm.NFC.String(strings.Map(foldRune, path)), func(r rune) bool { return r == '/' || r == '\\' }) {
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
