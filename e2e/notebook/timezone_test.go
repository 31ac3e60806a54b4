package notebook

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// Each prints the hour at the start of 1970.
var hours = []rig.Request{
	rig.Python("import datetime; print(datetime.datetime.fromtimestamp(0).hour)"),
	rig.JavaScript("console.log(new Date(0).getHours())"),
	rig.Bash("date -d @0 +%-H"),
}

func TestCodeRunsInTheHostsTimeZone(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		s.Setenv("TZ", "Asia/Tokyo")
		oneOffAndInSession(t, func(t *testing.T, session string) {
			for _, request := range hours {
				elsewhere := request
				elsewhere.Env = map[string]string{"TZ": "Europe/Berlin"}
				assert.Equal(t, "1\n", s.ok(t, session, elsewhere).Stdout, request.Language)
				assert.Equal(t, "9\n", s.ok(t, session, request).Stdout, request.Language)
			}
		})
	})
}

func TestTheCommandLineHasTheHostsZoneAndServeHasUTC(t *testing.T) {
	t.Parallel()
	s := rig.NewSandbox(t, rig.Target{Backend: "native", User: rig.Ordinary()})
	for _, zone := range []string{"JST-9", ":/usr/share/zoneinfo/Asia/Tokyo", "Asia/Tokyo"} {
		s.Setenv("TZ", zone)
		assert.Equal(t, rig.Output{Stdout: "9\n"}, s.CLI(t, "run", "-l", "js", "-c", hours[1].Code), zone)
	}
	served, err := s.Serve(t).Run(t.Context(), hours[0])
	require.NoError(t, err)
	assert.Equal(t, "0\n", served.Stdout)
}
