package sdk

import (
	"fmt"
	"slices"
	"testing"
)

func TestReportOrdersAndPlacesFindings(t *testing.T) {
	var report Report
	report.Use(6, Process, "a.run")
	report.Use(6, Process, "a.run")
	report.Mention(0, Process, "a")
	report.Mention(2, Process, "b")
	report.Path(3, "/tmp/x")
	var got []string
	for _, f := range report.Facts([]byte("é \n\xff x")).GetFindings() {
		got = append(got, fmt.Sprintf("%d:%d %s", f.GetLine(), f.GetColumn(), f.GetSymbol()))
	}
	if want := []string{"1:2 b", "2:3 a.run"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRepeatsHideNoOtherFinding(t *testing.T) {
	var report Report
	for offset := range 1000 {
		report.Use(offset, Eval, "eval")
	}
	report.Use(1000, Eval, "exec")
	findings := report.Facts(nil).GetFindings()
	if len(findings) != maxRepeats+1 || findings[maxRepeats].GetSymbol() != "exec" {
		t.Errorf("got %v", findings)
	}
}
