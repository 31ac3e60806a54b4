package e2b

import (
	"errors"
	"io/fs"
	"net/http"
	"syscall"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type errorBody struct {
	Code    int    `json:"code"`
	Message string `json:"message"`
}

func refusal(status int, message string) (int, any) { return status, errorBody{status, message} }

// A missingFeature is a part of E2B that sandbox does not offer, and what to do without it.
type missingFeature string

const (
	templates     missingFeature = "building or managing templates: define an environment in config.toml, and use its name as the template"
	snapshots     missingFeature = "snapshots or forks: pause the sandbox to keep it, or copy its files"
	publicPorts   missingFeature = "public ports: call the program on localhost, from a command in the same sandbox"
	otherUsers    missingFeature = "root or any user but \"user\": leave the user out, and put the packages that you need in an environment"
	networkRules  missingFeature = "network rules for one sandbox: use a template whose environment grants what is needed, or turn internet access off at creation"
	volumes       missingFeature = "volumes: write the files into the sandbox"
	secrets       missingFeature = "secrets or workload identity: grant a service in the environment, which keeps its credential out of the sandbox"
	mcpGateway    missingFeature = "the MCP gateway: start the MCP server as a command"
	autoResume    missingFeature = "automatic resumption: leave autoResume out, and connect to a paused sandbox to resume it"
	pauseToDisk   missingFeature = "dropping a paused sandbox's processes: leave that option out, and kill the commands that should end"
	otherServices missingFeature = "metrics, logs or this route of E2B's: the manual lists what is served, in e2b.md"
)

// refusal has a status that the SDKs do not retry.
func (f missingFeature) refusal() error {
	return compat.Errorf(http.StatusNotImplemented, "this server does not offer %s", f)
}

func missingRoutes() map[missingFeature][]string {
	return map[missingFeature][]string{
		templates:     {"/templates", "/templates/", "/v2/templates", "/v2/templates/", "/v3/templates"},
		snapshots:     {"/snapshots", "/sandboxes/{id}/snapshots", "/sandboxes/{id}/fork"},
		networkRules:  {"/sandboxes/{id}/network"},
		volumes:       {"/volumes", "/volumes/", "/volumecontent/"},
		secrets:       {"/secrets", "/secrets/"},
		otherServices: {"/sandboxes", "/sandboxes/", "/v2/sandboxes", "/v2/sandboxes/"},
	}
}

// notRunning is what E2B's proxy answers for a sandbox that is paused or has ended. The SDKs look for "was not found".
func notRunning(id string, cause error) *compat.Error {
	if errors.Is(cause, core.ErrPaused) {
		return compat.Errorf(http.StatusBadGateway, "the sandbox %.40q was not found running, because it is paused: connect to it to resume it", id)
	}
	return compat.Errorf(http.StatusBadGateway, "the sandbox %.40q was not found: create a new one", id)
}

// checkRunning gives [core.ErrPaused], or [core.ErrNotFound] for a sandbox that has ended.
func checkRunning(session core.AwakeSession) error {
	_, err := session.Commands()
	return err
}

// explain gives an error from inside a sandbox the status by which the SDKs choose their type of error.
func explain(r *compat.Request, err error) *compat.Error {
	if known, ok := errors.AsType[*compat.Error](err); ok {
		return known
	}
	// Whatever a call says as its sandbox goes, that is the cause.
	if gone := checkRunning(r.Session); gone != nil {
		return notRunning(r.Session.Info().ID, gone)
	}
	status := compat.StatusOf(err)
	switch {
	case errors.Is(err, core.ErrPaused):
		return notRunning(r.Session.Info().ID, err)
	case errors.Is(err, fs.ErrNotExist):
		status = http.StatusNotFound
	case errors.Is(err, fs.ErrPermission):
		status = http.StatusForbidden
	case errors.Is(err, syscall.ENOSPC):
		status = http.StatusInsufficientStorage
	}
	return &compat.Error{Status: status, Message: r.Client.Redact(err).Error()}
}

func explained(serve handler) handler {
	return func(r *compat.Request) error {
		if err := serve(r); err != nil {
			return explain(r, err)
		}
		return nil
	}
}

func health(r *compat.Request) error { return noContent(r, checkRunning(r.Session)) }

func noContent(r *compat.Request, err error) error {
	if err == nil {
		r.Writer.WriteHeader(http.StatusNoContent)
	}
	return err
}
