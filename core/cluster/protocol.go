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

	jobsSubject       = "sandbox.v1.jobs."   // + route: tickets
	servesSubject     = "sandbox.v1.serves." // + route: answered by every worker that takes its tickets
	dispatcherSubject = "sandbox.v1.front."  // + the dispatcher's id: workers' requests
	stopSubject       = "sandbox.v1.stop."   // + a worker's name: the id of an attempt to cancel
	closeSubject      = "sandbox.v1.close."  // + a worker's name: a session to close
	statusSubject     = "sandbox.v1.status"  // answered by every worker
)

const (
	// heartbeat is how often a worker reports on a run. After lostAfter without a report, the worker counts as lost.
	heartbeat = time.Second
	lostAfter = 6 * time.Second
	// maxOutage is how long a run survives without NATS.
	maxOutage = 30 * time.Second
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

// workerRoute names the queue for the sessions that are assigned to one worker.
func workerRoute(name string) string { return "worker-" + name }

// ticket is a message of the work queue. Front is the dispatcher's id, under its released name.
type ticket struct{ Front, Run string }

// The headers of a worker's request to the dispatcher, and of the answer.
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
	verbReport  = "report"  // with more of its stream of reports, or none as a heartbeat
	verbWitness = "witness" // for a connection to be recorded
)

// What the dispatcher answers, other than plain success.
const (
	answerStop  = "stop"  // the caller has cancelled
	answerLater = "later" // another worker has the run, and seems alive
	answerGone  = "gone"  // the run is over, or no longer this attempt's
)

// order is a job on the wire. It names its environment, and contains none of the grants.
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
	// NewSession tells the worker to delete what it may still have of an earlier session of that name.
	NewSession bool
	// Companions asks for the toolchains of the worker's other languages, where it can give them.
	Companions bool `json:",omitempty"`
	// LastValue is ignored by workers of the first release, which run the program all the same.
	LastValue bool `json:",omitempty"`
	// CompileOutput asks for the compiler's output in reports of its own. Workers of the first release send it as stderr.
	CompileOutput bool `json:",omitempty"`

	// Workers of the first release would ignore these, so an order that has any goes to an extended queue.
	Variables map[string]string `json:",omitempty"`
	Workdir   string            `json:",omitempty"`
	CPUTime   time.Duration     `json:",omitempty"`
	// CompilerOptions are checked again by the worker's plugin.
	CompilerOptions []string `json:",omitempty"`
	// Box has the memory and disk that the caller asked for, which the worker's ceilings bound.
	Box core.SessionBox `json:",omitzero"`
}

// extendedPrefix starts the name of each route's second queue, which workers of the first release don't serve.
const extendedPrefix = "v2-"

// queue names the queue of a route that the order must go to.
func (o order) queue(route string) string {
	if len(o.Variables) > 0 || o.Workdir != "" || len(o.CompilerOptions) > 0 || o.Box.Memory != 0 || o.Box.Disk != 0 || o.CPUTime != 0 {
		return extendedPrefix + route
	}
	return route
}

// report is one line of the stream from a worker. The last has an outcome or a failure.
type report struct {
	Stdout  []byte            `json:",omitempty"`
	Stderr  []byte            `json:",omitempty"`
	Outcome *core.Outcome     `json:",omitempty"`
	Failure *failure          `json:",omitempty"`
	Session *core.SessionInfo `json:",omitempty"`

	CompileOutput []byte `json:",omitempty"`
}

// failure is an error with its kind.
type failure struct {
	Kind, Text string
	// NotStarted is true if none of the job's code ran in this attempt. Older workers never set it.
	NotStarted bool `json:",omitempty"`
}

var kinds = []error{core.ErrBadRequest, core.ErrNotFound, core.ErrNotReady, core.ErrBusy, core.ErrUnavailable, core.ErrUnsuited}

func newFailure(err error) *failure {
	if err == nil {
		return nil
	}
	f := &failure{Text: err.Error(), NotStarted: errors.Is(err, core.ErrNotStarted)}
	if i := slices.IndexFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		f.Kind = kinds[i].Error()
	}
	return f
}

// notStarted marks an error that came before any of the job's code could run. The error keeps its kind and its text.
func notStarted(err error) error { return core.Errorf(core.ErrNotStarted, "%w", err) }

// err leaves NotStarted to the dispatcher, which alone knows of earlier attempts.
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

// WorkerStatus is a worker's description of itself.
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
