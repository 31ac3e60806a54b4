package sdk

import (
	"maps"
	"slices"
	"strings"
)

// PackageName gives an expression for an [Installer]'s pattern. It matches a name of letters, digits, hyphens,
// underscores and dots, unless the name ends in one of the extensions, by which the installer would take it for a file.
// Extensions are letters and digits in lower case, without the dot.
func PackageName(extensions ...string) string {
	return `[A-Za-z0-9][\w-]*(?:(?:\.[\w-]+)*\.` + noneOf(append([]string{""}, extensions...)) + `)?`
}

// noneOf matches every word but these, in any letter case. RE2 has no look-ahead, so it goes letter by letter.
func noneOf(words []string) string {
	rests := map[string][]string{}
	for _, word := range words {
		if word != "" {
			cases := word[:1] + strings.ToUpper(word[:1])
			rests[cases] = append(rests[cases], word[1:])
		}
	}
	firsts := slices.Sorted(maps.Keys(rests))
	expression := `(?:(?:-|[^\W` + strings.Join(firsts, "") + `])[\w-]*`
	for _, first := range firsts {
		expression += `|[` + first + `]` + noneOf(rests[first])
	}
	if slices.Contains(words, "") {
		return expression + `)`
	}
	return expression + `)?`
}
