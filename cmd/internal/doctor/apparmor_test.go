package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAPathStaysOnePathInTheProfile(t *testing.T) {
	assert.Equal(t, "/home/zoë/my tools/sandbox", literalPattern("/home/zoë/my tools/sandbox"))
	assert.Equal(t, `/\052\052/\173a\054b\175\042\012PROFILE\012`, literalPattern("/**/{a,b}\"\nPROFILE\n"))
}
