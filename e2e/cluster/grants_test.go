package cluster

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// service gives the config of an environment "api", and the Authorization header of each request to its service.
func service(t *testing.T, method, authorization string) (config string, requests chan string) {
	requests = make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { requests <- r.Header.Get("Authorization") }))
	t.Cleanup(server.Close)
	return fmt.Sprintf(`default_environment = "api"
[environments.api.services.api]
url = %q
variable = "API"
allow = ["%s /"]
headers = { Authorization = %q }
`, server.URL, method, authorization), requests
}

func curl(method string) call {
	return call{Request: rig.Bash("curl -sf -X " + method + " $API/thing")}
}

func TestSecretsDoNotTravel(t *testing.T) {
	written, variable := rand.Text(), rand.Text()
	config, requests := service(t, "GET", written+" ${TOKEN}")
	c := newCluster(t, config)
	c.dispatcher.NeedPrograms(t, "curl")
	tap, err := nats.Connect(c.nats.URL, nats.Timeout(rig.Patience))
	require.NoError(t, err)
	defer tap.Close()
	messages := make(chan *nats.Msg, 1<<16)
	_, err = tap.ChanSubscribe(">", messages)
	require.NoError(t, err)
	require.NoError(t, tap.Flush())

	on := machine(t, config)
	on.Setenv("TOKEN", variable)
	c.work(t, on, 1)
	c.stdout(t, curl("GET"))
	require.Len(t, requests, 1)
	assert.Equal(t, written+" "+variable, <-requests)
	connections := c.records(t, "connection")
	require.Len(t, connections, 1)
	assert.Contains(t, connections[0].Line, "GET api /thing")
	assert.NoFileExists(t, on.State+"/audit.jsonl")

	c.awaitGauges(t, map[string]int{workers: 1})
	require.NoError(t, tap.Flush())
	var traffic strings.Builder
	for range len(messages) {
		message := <-messages
		fmt.Fprintln(&traffic, message.Subject, message.Header, string(message.Data))
	}
	assert.True(t, carries(traffic.String(), curl("GET").Code), "the tap missed the job")
	assert.False(t, carries(traffic.String(), written))
	assert.False(t, carries(traffic.String(), variable))
}

// carries finds text as it is, or anywhere in base64.
func carries(traffic, text string) bool {
	for skipped := range 3 {
		rest := text[skipped:]
		if strings.Contains(traffic, base64.StdEncoding.EncodeToString([]byte(rest[:len(rest)/3*3]))) {
			return true
		}
	}
	return strings.Contains(traffic, text)
}

func TestOnlyARunWithoutEffectsIsTriedAgain(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, granted string
		first         call
		retried       bool
		requests      int
	}{
		{"it has read", "GET", curl("GET"), true, 2},
		{"it could have written", "POST", call{}, true, 0},
		{"it has written", "POST", curl("POST"), false, 1},
	} {
		t.Run(test.name, func(t *testing.T) {
			config, requests := service(t, test.granted, "none")
			c := newCluster(t, config)
			c.dispatcher.NeedPrograms(t, "curl")
			doomed := c.work(t, machine(t, config), 1)
			held := c.hold(t, test.first).underWay(t)
			c.work(t, machine(t, config), 1)
			doomed.Kill()
			if test.retried {
				held.underWay(t).release(t)
			} else {
				assert.Contains(t, held.failure(t), "had reached outside its box and so was not tried again")
			}
			c.awaitGauges(t, map[string]int{busy: 0, queued: 0})
			assert.Len(t, requests, test.requests)
			assert.Len(t, c.records(t, "outcome"), 1)
		})
	}
}
