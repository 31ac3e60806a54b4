package core

import (
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPreviewDiff(t *testing.T) {
	const text = "diff --git a/t b/t\n+GIT binary patch\n+\xff\n"
	binary := "diff --git a/b b/b\nGIT binary patch\nliteral 9\n" + strings.Repeat("zcmV;\n", 1000)
	preview := func(limit Size, diff string) (string, bool) {
		shown, partial, err := PreviewDiff(limit, func(w io.Writer) error {
			_, err := io.Copy(w, iotest.OneByteReader(strings.NewReader(diff)))
			return err
		})
		require.NoError(t, err)
		return shown, partial
	}
	shown, partial := preview(200, binary+text)
	assert.Equal(t, "diff --git a/b b/b\nBinary content is not shown.\ndiff --git a/t b/t\n+GIT binary patch\n+\uFFFD\n", shown)
	assert.False(t, partial)

	shown, partial = preview(20, text)
	assert.Equal(t, "diff --git a/t b/t\n", shown)
	assert.True(t, partial)

	_, _, err := PreviewDiff(20, func(io.Writer) error { return errors.New("damaged") })
	assert.EqualError(t, err, "damaged", "a diff that can't be read must not pass for an empty one")
}
