package cluster

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func TestSlotsQueueAndCancellation(t *testing.T) {
	c := newCluster(t, "")
	w := c.work(t, machine(t, ""), 2)
	first, second := c.hold(t, call{}).underWay(t), c.hold(t, call{}).underWay(t)
	// Another language has a queue of its own, but no slots of its own.
	other := c.For("a").Stream(t, execute, rig.Python("print(1)"))
	withdrawn, waiting := c.hold(t, call{}), holdAs(t, c.For("b"), call{})
	c.awaitGauges(t, map[string]int{natsUp: 1, workers: 1, "sandbox_worker_slots": 2, busy: 2, queued: 3})
	assert.Empty(t, append(withdrawn.sleeper.Processes(), waiting.sleeper.Processes()...))
	assert.Empty(t, c.records(t, "outcome"))

	c.Want(t, http.StatusOK, "POST /api/runs/"+withdrawn.id+"/cancel", nil)
	rig.RequireStatus(t, "cancelled", withdrawn.result(t))
	c.awaitGauges(t, map[string]int{busy: 2, queued: 2})

	// The doctor's own greetings wait in the queue too, so it reports before they have room.
	report, err := os.Create(t.TempDir() + "/report")
	require.NoError(t, err)
	defer report.Close()
	doctor := c.dispatcher.Command(t.Context(), "doctor", "--nats", c.nats.URL)
	doctor.Stdout = report
	require.NoError(t, doctor.Start())
	said := func() string { text, _ := os.ReadFile(report.Name()); return string(text) }
	require.Eventually(t, func() bool { return strings.Contains(said(), "wait for a worker") }, rig.Patience, rig.Patience/1000)
	assert.Regexp(t, `ok +worker +`+w.name+` on \S+: 2 of 2 slots busy, native backend, .*bash`, said())
	assert.Regexp(t, `queue +2 jobs wait`, said())

	c.Want(t, http.StatusOK, "POST /api/runs/"+first.id+"/cancel", nil)
	result := first.result(t)
	rig.RequireStatus(t, "cancelled", result)
	assert.Equal(t, "before\n", result.Stdout)
	rig.Vanishes(t, "a cancelled run", first.sleeper.Processes)

	waiting.underWay(t).release(t)
	second.release(t)
	other.Until(t, "result", `"stdout":"1\n"`)
	require.NoError(t, doctor.Wait(), said())
	assert.Regexp(t, `ok +bash +ran with`, said())
	c.awaitGauges(t, map[string]int{busy: 0, queued: 0})
	assert.Empty(t, withdrawn.sleeper.Processes())
}

func TestDataLargerThanAMessage(t *testing.T) {
	t.Parallel()
	for _, message := range []int{1 << 20, 16 << 10} {
		t.Run(fmt.Sprint(message), func(t *testing.T) {
			t.Parallel()
			c := &cluster{nats: rig.NewNATS(t), dispatcher: machine(t, "")}
			c.nats.Config = fmt.Sprint("max_payload: ", message)
			c.nats.Start(t)
			c.Server = c.dispatcher.Serve(t, "--nats", c.nats.URL)
			c.work(t, machine(t, ""), 1)

			data := make([]byte, 3*message)
			_, _ = rand.NewChaCha8([32]byte{}).Read(data)
			file := rig.File{Path: "in", Content: base64.StdEncoding.EncodeToString(data), Encoding: "base64"}
			stdin := file.Content[:2*message]
			result := c.run(t, rig.Bash(fmt.Sprintf("cp in out; sha256sum; seq %d >&2", message/2)).With(file).Reading(stdin).Within(300))
			rig.RequireStatus(t, "ok", result)
			assert.Equal(t, fmt.Sprintf("%x  -\n", sha256.Sum256([]byte(stdin))), result.Stdout)
			assert.True(t, strings.HasPrefix(result.Stderr, "1\n2\n") && strings.HasSuffix(result.Stderr, fmt.Sprintln(message/2)))
			require.Equal(t, []string{"out"}, result.Paths())
			assert.Equal(t, sha256.Sum256([]byte(file.Content)), sha256.Sum256([]byte(result.Files[0].Content)))
		})
	}
}

func TestWorkersTakeOnlyWhatTheyHave(t *testing.T) {
	const granted = "[environments.web]\nhosts = ['a.invalid', 'b.invalid']\n"
	c := newCluster(t, granted)
	lacking := machine(t, "[environments.web]\nhosts = ['a.invalid', 'b.invalid', 'more.invalid']\n")
	require.NoError(t, os.Remove(lacking.Bin+"/sandbox-plugin-python"))
	c.work(t, lacking, 4)
	python, web := rig.Python("print(1)"), rig.Bash("echo 1")
	web.Environment = "web"

	assert.Equal(t, "1\n", c.stdout(t, rig.Bash("echo 1")))
	assert.Contains(t, c.unavailable(t, python), "no worker is there to run python")
	assert.Contains(t, c.unavailable(t, web), `no worker is there to run bash in the environment "web"`)

	lacking.Configure(t, "[environments.web]\nhosts = ['b.invalid', 'a.invalid']\n")
	c.resumes(t, web)
	c.work(t, machine(t, ""), 1)
	for range 5 {
		assert.Equal(t, "1\n", c.stdout(t, python))
		assert.Equal(t, "1\n", c.stdout(t, web))
	}
}

func TestSIGTERMDrains(t *testing.T) {
	c := newCluster(t, "")
	leaving := c.work(t, machine(t, ""), 2)
	held := c.hold(t, call{}).underWay(t)
	require.NoError(t, leaving.Signal(syscall.SIGTERM))
	leaving.Await(t, "takes no more jobs")
	assert.Contains(t, c.unavailable(t, rig.Bash("true")), "no worker is there")

	held.release(t)
	require.NoError(t, leaving.Wait())
}

func TestWrongFlagsAreExplained(t *testing.T) {
	t.Parallel()
	a, url := machine(t, ""), rig.NewNATS(t).URL
	for want, flags := range map[string][]string{
		"give --nats URL":   nil,
		"--slots 1 or more": {"--nats", url, "--slots", "0"},
		"not a URL":         {"--nats", strings.Replace(url, "//", "//user:canary@", 1) + "x"},
		"absent.creds":      {"--nats", url, "--nats-creds", "absent.creds"},
		"absent.pem":        {"--nats", url, "--nats-ca", "absent.pem"},
	} {
		out := a.CLI(t, append([]string{"worker"}, flags...)...)
		assert.Equal(t, 125, out.ExitCode, want)
		assert.Contains(t, out.Stderr, want)
		assert.NotContains(t, out.Stderr, "canary")
	}
}
