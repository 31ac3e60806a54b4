package sdk_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
		assert.Equal(t, isName, pattern.MatchString("a.gz."+ending), ending)
		assert.True(t, pattern.MatchString("a"+ending), ending)
	}
}
