package userfile

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// showing returns each scan the next text, and then the last one for ever.
func showing(texts ...string) func(*Scan) error {
	return func(scan *Scan) error {
		scan.texts["f"] = texts[0]
		texts = texts[min(1, len(texts)-1):]
		return nil
	}
}

func TestFirstReadWaitsForAnEmptyFileToBeWritten(t *testing.T) {
	texts, _, err := new(Reader).Read(showing("", "strict"))
	require.NoError(t, err)
	assert.Equal(t, Texts{"f": "strict"}, texts)
}

func TestEditThatIsCaughtHalfWrittenIsReadAgain(t *testing.T) {
	reader := Reader{accepted: Texts{"f": "old and strict"}}
	texts, cut, err := reader.Read(showing("new", "new and strict"))
	require.NoError(t, err)
	assert.Equal(t, Texts{"f": "new and strict"}, texts)
	assert.Empty(t, cut)
}

func TestFileThatNeverSettlesIsAnError(t *testing.T) {
	reader, n := Reader{accepted: Texts{"f": "old and strict"}}, 0
	_, _, err := reader.Read(func(scan *Scan) error {
		n++
		scan.texts["f"] = strconv.Itoa(n)
		return nil
	})
	assert.ErrorIs(t, err, errUnsettled)
}
