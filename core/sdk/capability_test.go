package sdk

import "testing"

func TestOutsideBox(t *testing.T) {
	for literal, want := range map[string]bool{
		"data.csv": false, "a/../b": false, "..data": false, "~lock": false, "/tmp": false, "/tmp/x": false,
		"/dev/null": false, "/dev/fd/3": false, "/sandbox/work/a": false,
		"/etc/passwd": true, "..": true, "a/../../b": true, "/tmp/../etc": true, "/tmpfile": true, "~/.ssh": true, "/": true,
	} {
		if got := OutsideBox(literal); got != want {
			t.Errorf("OutsideBox(%q) = %v, want %v", literal, got, want)
		}
	}
}
