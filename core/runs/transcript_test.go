package runs

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestATranscriptOfTinyWritesIsBounded(t *testing.T) {
	var output transcript
	for range transcriptWindow / 8 {
		output.add("stdout", []byte("o"))
		output.add("stderr", []byte("e"))
	}
	assert.LessOrEqual(t, len(output.pieces), transcriptWindow/pieceCost)
	stream, text, next := output.read(output.end - 1)
	assert.Equal(t, []any{"stderr", "e", output.end}, []any{stream, text, next})
}
