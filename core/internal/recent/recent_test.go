package recent

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAnAnswerInConstantUseIsStillFoundAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers Answers[string, int]
		var got []int
		found := 0
		for range 5 {
			got = append(got, answers.Get("a", func(string) int { found++; return found }))
			time.Sleep(Lifetime / 2)
		}
		assert.Equal(t, []int{1, 1, 2, 2, 3}, got)
		assert.Equal(t, -1, answers.Get("b", func(string) int { return -1 }))
	})
}
