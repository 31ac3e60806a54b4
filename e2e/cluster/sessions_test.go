package cluster

import (
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func (w worker) sessions(t *testing.T) []string {
	files, err := filepath.Glob(w.machine.State + "/sessions/*/*.json")
	require.NoError(t, err)
	return files
}

func TestSessionsStayOnTheirWorker(t *testing.T) {
	c := newCluster(t, "")
	python := func(session, code string) call { return call{rig.Python(code), session} }
	begin := func(session string) {
		c.stdout(t, python(session, fmt.Sprintf("n = 0; open('kept', 'w').write(%q)", session)))
	}
	// While the first worker is full, a new session can only go to the second.
	first := c.work(t, machine(t, ""), 1)
	begin("a")
	held := c.hold(t, call{}).underWay(t)
	second := c.work(t, machine(t, ""), 1)
	begin("b")
	held.release(t)
	for n := 1; n <= 3; n++ {
		for _, session := range []string{"a", "b"} {
			assert.Equal(t, fmt.Sprintln(n, session), c.stdout(t, python(session, "n += 1; print(n, open('kept').read())")))
		}
	}
	type session struct {
		Name  string
		Files int
	}
	assert.ElementsMatch(t, []session{{"a", 1}, {"b", 1}}, rig.Decode[[]session](t, c.Want(t, http.StatusOK, "GET /api/sessions", nil).Body))
	c.For("stranger").Want(t, http.StatusNotFound, "DELETE /api/sessions/a", nil)

	first.Kill()
	assert.Contains(t, c.unavailable(t, python("a", "1")), fmt.Sprintf(`the worker %s, which holds the session "a", is lost`, first.name))
	assert.Equal(t, "3\n", c.stdout(t, python("b", "print(n)")))

	back := c.work(t, first.machine, 1)
	assert.Equal(t, first.name, back.name)
	result := c.run(t, python("a", "print(open('kept').read(), 'n' in globals())"))
	assert.Equal(t, "a False\n", result.Stdout)
	assert.Contains(t, result.Message, "variables from earlier calls were gone, because the last call went to another sandbox process")

	require.Len(t, second.sessions(t), 1)
	c.Want(t, http.StatusNoContent, "DELETE /api/sessions/b", nil)
	assert.Empty(t, second.sessions(t))
	c.Want(t, http.StatusNotFound, "DELETE /api/sessions/b", nil)

	// A session that was closed while its worker was away does not come back with it.
	back.Kill()
	second.Kill()
	c.Want(t, http.StatusNoContent, "DELETE /api/sessions/a", nil)
	c.work(t, first.machine, 1)
	assert.Equal(t, "False\n", c.stdout(t, python("a", "import os; print(os.path.exists('kept'))")))
}

func TestASessionsCallIsNotTriedAgain(t *testing.T) {
	c := newCluster(t, "")
	doomed := c.work(t, machine(t, ""), 1)
	held := c.hold(t, call{Session: "s"}).underWay(t)
	c.work(t, machine(t, ""), 1)
	doomed.Kill()
	assert.Contains(t, held.failure(t), fmt.Sprintf(`the worker %s, which holds the session "s", was lost during the call`, doomed.name))
	rig.Vanishes(t, "a second attempt", held.sleeper.Processes)
}

func TestALongerExpiryKeepsSessionsLonger(t *testing.T) {
	const expiry = 2 * time.Second
	c := newCluster(t, fmt.Sprintf("[sessions]\nexpiry = %q\n", expiry))
	c.work(t, machine(t, ""), 1)
	c.Want(t, http.StatusOK, "GET /api/sessions", nil)
	c.dispatcher.Configure(t, "")
	c.stdout(t, call{rig.Bash("echo 1 >kept"), "s"})
	time.Sleep(2 * expiry)
	assert.Equal(t, "1\n", c.stdout(t, call{rig.Bash("cat kept"), "s"}))
}

func TestAWorkerKeepsASessionsFolderWhole(t *testing.T) {
	c := newCluster(t, "")
	first := c.work(t, machine(t, ""), 1)
	c.stdout(t, call{rig.Bash("mkdir -m 710 empty; echo x >run; chmod 751 run; ln -s run link; touch -hd @1000000000 empty run link"), "s"})
	first.Kill()
	c.work(t, first.machine, 1)
	assert.Equal(t, "empty directory 710 1000000000\nlink symbolic link 777 1000000000\nrun regular file 751 1000000000\nx\n",
		c.stdout(t, call{rig.Bash("stat -c '%n %F %a %Y' empty link run; cat link"), "s"}))

	mounting := rig.Bash("true")
	mounting.Mounts = []rig.Mount{{From: c.dispatcher.Work, Path: "/data"}}
	c.dispatcher.Configure(t, fmt.Sprintf("shares = [%q]", c.dispatcher.Work))
	assert.Contains(t, c.Want(t, http.StatusBadRequest, execute, mounting).Body, "can't mount")
}
