package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"sandbox/core"
)

// The version in these names keeps releases that can't understand each other apart.
const (
	streamName = "SANDBOX_V1_JOBS"
	bucketName = "SANDBOX_V1_SESSIONS"

	jobsSubject   = "sandbox.v1.jobs."   // + route: tickets
	servesSubject = "sandbox.v1.serves." // + route: answered by every worker that takes its tickets
	frontSubject  = "sandbox.v1.front."  // + the front's id: workers' requests
	stopSubject   = "sandbox.v1.stop."   // + a worker's name: the id of an attempt to cancel
	closeSubject  = "sandbox.v1.close."  // + a worker's name: a session to close
	statusSubject = "sandbox.v1.status"  // answered by every worker
)

const (
	// heartbeat is how often a worker speaks of a run, and lostAfter how long a silence means that it is lost.
	heartbeat = time.Second
	lostAfter = 6 * time.Second
	// outage is how long a run outlasts the loss of NATS.
	outage = 30 * time.Second
	// requestTimeout bounds a request that is made again if it fails. Any other has lostAfter.
	requestTimeout = 2 * time.Second
)

// route names the queue for a language in an environment. It covers what admission judged the environment by, so a
// worker whose config grants something else gets no ticket. Headers, which hold the secrets, are the worker's own.
func route(language string, environment core.Environment) string {
	facts := fmt.Sprintf("%q %q", []string{language, environment.Name, environment.Image}, slices.Sorted(slices.Values(environment.Grants.Hosts)))
	for _, service := range environment.Grants.Services {
		facts += fmt.Sprintf(" %q %q", []string{service.Name, service.URL.String(), service.Variable}, service.Allow)
	}
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(facts)))
}

// workerRoute names the queue for the sessions that one worker holds.
func workerRoute(name string) string { return "worker-" + name }

// ticket is a message of the work queue.
type ticket struct{ Front, Run string }

// The headers of a worker's request to the front, and of the answer.
const (
	headerRun     = "Run"
	headerWorker  = "Worker"
	headerAttempt = "Attempt"
	headerVerb    = "Verb"
	// headerOffset is where a request's bytes start, or those that it asks for, which makes repeating it harmless.
	headerOffset = "Offset"
	headerAnswer = "Answer"
	headerSize   = "Size"
)

// What a worker asks.
const (
	verbRead    = "read"    // for part of the order; the first read claims the run
	verbReport  = "report"  // with more of its stream of reports, or none as a sign of life
	verbWitness = "witness" // for a connection to be recorded
)

// What the front answers, if not plain assent.
const (
	answerStop  = "stop"  // the caller has cancelled
	answerLater = "later" // another worker has the run, and seems alive
	answerGone  = "gone"  // the run is over, or no longer this attempt's
)

// order is a job as it travels. It names its environment, and holds nothing of its grants.
type order struct {
	Language, Environment, Route, SourceName string
	Resources                                core.Resources
	Modules, Files                           []core.Blob
	Packages, Preload, Args                  []string
	Code, Stdin                              []byte
	Timeout, Patience                        time.Duration
	BuildLimits                              core.BuildLimits
	KeepFiles                                bool
	Caller                                   core.Caller
	Session                                  string
	// NewSession has the worker drop what it may still hold of an earlier session of that name.
	NewSession bool
}

// report is one line of the stream from a worker. The last has an outcome or a failure.
type report struct {
	Stdout  []byte            `json:",omitempty"`
	Stderr  []byte            `json:",omitempty"`
	Outcome *core.Outcome     `json:",omitempty"`
	Failure *failure          `json:",omitempty"`
	Session *core.SessionInfo `json:",omitempty"`
}

// failure is an error with its kind.
type failure struct{ Kind, Text string }

var kinds = []error{core.ErrBadRequest, core.ErrNotFound, core.ErrNotReady, core.ErrBusy, core.ErrUnavailable, core.ErrUnsuited}

func newFailure(err error) *failure {
	if err == nil {
		return nil
	}
	for _, kind := range kinds {
		if errors.Is(err, kind) {
			return &failure{kind.Error(), err.Error()}
		}
	}
	return &failure{Text: err.Error()}
}

func (f *failure) err() error {
	if f == nil {
		return nil
	}
	for _, kind := range kinds {
		if kind.Error() == f.Kind {
			return core.Errorf(kind, "%s", f.Text)
		}
	}
	return errors.New(f.Text)
}

// WorkerStatus is what a worker says of itself.
type WorkerStatus struct {
	Name, Host  string
	Slots, Busy int
	Backend     core.BackendStatus
	Languages   []core.LanguageStatus
}

func encode(message any) []byte {
	data, _ := json.Marshal(message) // the messages always encode
	return data
}
