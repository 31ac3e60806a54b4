package httpapi

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEachEnumHasAllOfItsTypesConstants(t *testing.T) {
	files, err := filepath.Glob("../../core/*.go")
	require.NoError(t, err)
	declared := map[string][]string{}
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, constant := range regexp.MustCompile(`(?m)^(?:\t|const )[A-Z]\w* +(\w+) += "(\w+)"`).FindAllStringSubmatch(string(source), -1) {
			declared[constant[1]] = append(declared[constant[1]], constant[2])
		}
	}
	for enum, values := range enums() {
		var listed []string
		for _, value := range values {
			listed = append(listed, fmt.Sprint(value))
		}
		assert.ElementsMatch(t, declared[enum.Name()], listed, enum.Name())
	}
}
