package sdk_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"sandbox/core/sdk"
)

func TestPackageNameRefusesJustTheExtensions(t *testing.T) {
	extensions := []string{"tgz", "t", "gz"}
	pattern := regexp.MustCompile(`^(?:` + sdk.PackageName(extensions...) + `)$`)
	endings := []string{""}
	for i := 0; len(endings[i]) < 4; i++ {
		for _, letter := range "tgzZ-1" {
			endings = append(endings, endings[i]+string(letter))
		}
	}
	for _, ending := range endings {
		isName := ending != "" && !slices.Contains(extensions, strings.ToLower(ending))
		if pattern.MatchString("a.gz."+ending) != isName || !pattern.MatchString("a"+ending) {
			t.Errorf("wrong for a name that ends in %q", ending)
		}
	}
}
