//go:build unix

package changes

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"sandbox/core"
)

func TestASetHasBounds(t *testing.T) {
	p := newProject(t, tree{"big": file("more than ten bytes")})
	p.limits.setSize, p.limits.setPaths = 10, 2
	for _, written := range []tree{{"a": file("123456"), "b": file("654321")}, {"a": dir, "b": dir, "c": dir}} {
		_, err := p.tryCollect(p.view(written))
		require.ErrorContains(t, err, "at most 2 paths")
	}
	require.Len(t, p.collect(p.view(tree{"big": file("more than ten bytes"), "a": file("0123456789")})).Changes, 1)
}

func TestRoomIsMadeOnlyFromTheCallersOwnSets(t *testing.T) {
	p := newProject(t, nil)
	p.limits.user.sets, p.limits.app.sets, p.limits.all.sets = 2, 3, 4
	add := func(app, user string) (string, error) {
		p.job.Caller = core.Caller{Name: app, User: user}
		set, err := p.tryCollect(p.view(tree{"f": file("x")}))
		return set.ID, err
	}
	var ids []string
	for _, by := range [][2]string{{"quiet", ""}, {"busy", "light"}, {"busy", "heavy"}, {"busy", "heavy"}, {"busy", "heavy"}, {"busy", "new"}} {
		id, err := add(by[0], by[1])
		require.NoError(t, err)
		ids = append(ids, id)
	}
	_, err := add("late", "")
	require.ErrorContains(t, err, "no room")
	sets, err := p.List(t.Context())
	require.NoError(t, err)
	var left []string
	for _, set := range sets {
		left = append(left, set.ID)
	}
	require.Equal(t, []string{ids[5], ids[4], ids[1], ids[0]}, left)
}

func TestSetsExpire(t *testing.T) {
	p := newProject(t, nil)
	p.limits.age = -time.Second
	old := p.collect(p.view(tree{"f": file("x")}))
	_, err := p.Get(t.Context(), old.ID)
	require.ErrorIs(t, err, core.ErrNotFound)
	p.collect(p.view(tree{"f": file("y")}))
	require.NoDirExists(t, p.path("sets", seriesOf(old.ID)))
}
