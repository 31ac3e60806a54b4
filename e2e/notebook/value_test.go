package notebook

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestAResultWithNoOutputSaysSo(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			r := s.ok(t, session, rig.Python("x = 1"))
			assert.Equal(t, "The program printed nothing.", r.Note)
			assert.Contains(t, r.text, r.Note)
			assert.Empty(t, s.ok(t, session, rig.Python("print(1)")).Note)
		})
	})
}
