package notebook

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"sandbox/e2e/rig"
)

func TestNoBashCallBreaksTheNext(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.ok(t, "s", rig.Bash("(while sleep 0.01; do echo late; done) & echo() { :; }; export -f echo; PATH=; cd /; exec >&- 2>&- <&-"))
		assert.Equal(t, "/sandbox/work\n", s.ok(t, "s", rig.Bash("sleep 0.1; echo $PWD")).Stdout)
	})
}
