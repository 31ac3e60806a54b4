package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/core"
)

// deliver sends a result to a client, and checks that both of its forms fit.
func deliver(t *testing.T, result core.Result) (got core.Result, text string) {
	got, answer := deliverWith(t, result, Options{})
	return got, answer.text
}

func deliverWith(t *testing.T, result core.Result, options Options) (got core.Result, _ answer) {
	session := connectWith(t, fakeService{run: func(context.Context, core.Call) core.Result { return result }}, options)
	answer, limit := call(t, session, "run_code", nil), 40_000
	if answer.isError {
		limit = 9_000
	}
	require.LessOrEqual(t, len(answer.text), limit)
	require.LessOrEqual(t, len(answer.data), limit)
	require.NoError(t, json.Unmarshal([]byte(answer.data), &got))
	return got, answer
}

func TestOutputThatFitsIsUntouched(t *testing.T) {
	result := core.Result{Status: core.StatusOK, Stdout: strings.Repeat("x", 39_000), Files: []core.File{}, Outputs: []core.Output{}}
	got, _ := deliver(t, result)
	assert.Equal(t, result, got)
}

func TestLongOutputKeepsItsEndsAndCountsAllThatIsMissing(t *testing.T) {
	capture, printed := core.NewCapture(64*core.KiB), 0
	for i := range 100_000 {
		n, _ := fmt.Fprintf(capture, "line %d\n", i)
		printed += n
	}
	for status, atLeast := range map[core.Status]int{core.StatusOK: 30_000, core.StatusError: 7_000} {
		got, text := deliver(t, core.Result{Status: status, Stdout: capture.String(), Stderr: "short"})
		assert.True(t, got.Truncated)
		assert.Equal(t, "short", got.Stderr)
		assert.Greater(t, len(got.Stdout), atLeast)
		assert.Regexp(t, `(?s)^line 0\n.*line 99999\n$`, got.Stdout)
		assert.Contains(t, text, got.Stdout)
		gap := gapLine().FindString(got.Stdout)
		assert.Equal(t, fmt.Sprintf("[... %d bytes omitted ...]\n", printed-len(got.Stdout)+len(gap)), gap)
	}
}

func TestFilesThatDoNotFitAreNamed(t *testing.T) {
	small := core.NewFile("small.txt", []byte("kept"))
	got, text := deliver(t, core.Result{
		Status: core.StatusOK, Stdout: "done", Files: []core.File{core.NewFile("big.bin", make([]byte, 2*core.MiB)), small},
	})
	assert.Equal(t, []core.File{small}, got.Files)
	assert.Contains(t, got.Message, `"big.bin" (2 MiB)`)
	assert.Contains(t, text, got.Message)
	assert.Equal(t, "done", got.Stdout)
	assert.False(t, got.Truncated)
}

func TestAnyResultFits(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int) string {
		units := []string{"x", "\x01", "\"\n", "語", "😀", "<", "\u0085"}
		return strings.Repeat(units[random.IntN(len(units))], random.IntN(1+most>>random.IntN(8)))
	}
	for i := range 60 {
		result := core.Result{
			Status: []core.Status{core.StatusOK, core.StatusError}[i%2], Message: text(20_000),
			Stdout: "start" + text(60_000) + "end", Stderr: text(60_000),
			Findings: slices.Repeat([]core.Finding{{Symbol: text(1000), File: text(200)}}, random.IntN(50)),
			Files:    slices.Repeat([]core.File{{Path: text(300), Content: "c" + text(5000)}}, random.IntN(100)),
			Outputs:  slices.Repeat([]core.Output{{Data: text(50_000)}}, random.IntN(25)),
		}
		result.Outputs = append(result.Outputs, slices.Repeat([]core.Output{{MIMEType: "image/svg+xml", File: text(300)}}, random.IntN(25))...)
		got, _ := deliverWith(t, result, []Options{{}, {Files: fakeSaver{}}}[i/2%2])
		whole := slices.DeleteFunc(got.Files, func(f core.File) bool { return f.Content != result.Files[0].Content })
		assert.Regexp(t, `(?s)^start.*end$`, got.Stdout)
		assert.NotContains(t, got.Stdout+got.Stderr, "\uFFFD")
		assert.Equal(t, got.Stdout != result.Stdout || got.Stderr != result.Stderr, got.Truncated)
		assert.Equal(t, len(whole) < len(result.Files), strings.Contains(got.Message, "too big for this result"))
	}
}

func TestLongAssessmentFits(t *testing.T) {
	got := call(t, connect(t, fakeService{assessment: core.Assessment{
		Verdict: core.Deny, Reasons: []string{strings.Repeat("r", 1e5)},
		Findings: slices.Repeat([]core.Finding{{Symbol: strings.Repeat("s", 500)}}, 200),
	}}), "check_code", nil)
	for _, form := range []string{got.text, got.data} {
		assert.LessOrEqual(t, len(form), 40_000)
		assert.Contains(t, form, "rrr")
		assert.Contains(t, form, "Each list is cut")
	}
}
