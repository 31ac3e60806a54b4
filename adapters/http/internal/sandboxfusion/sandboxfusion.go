// Package sandboxfusion serves the route of SandboxFusion's API that runs code.
package sandboxfusion

import (
	"errors"
	"net/http"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type adapter struct{ compat.Server }

// New makes the API.
func New(server compat.Server) compat.API {
	return compat.API{
		Routes: map[string]func(*compat.Request) error{
			"POST /sandboxfusion/run_code": adapter{server}.runCode,
			"GET /sandboxfusion/v1/ping":   func(r *compat.Request) error { return r.Reply(http.StatusOK, "pong") },
		},
		Secret: compat.BearerOrBasic, Refusal: refusal, Patient: true,
	}
}

// refusal never gives 429, which a trainer would count as a failed test. It tries again after 504.
func refusal(status int, message string) (int, any) {
	switch status {
	case http.StatusBadRequest:
		status = http.StatusUnprocessableEntity
	case http.StatusTooManyRequests:
		status = http.StatusGatewayTimeout
	}
	return status, map[string]string{"detail": message}
}

func (a adapter) runCode(r *compat.Request) error {
	var in request
	if err := r.Decode(&in); err != nil {
		return err
	}
	settings, err := a.Settings.Settings()
	if err != nil {
		return err
	}
	call, err := in.call(settings)
	if err != nil {
		return err
	}
	output := compat.Capture(&call, settings)
	result, err := r.Client.SubmitPatiently(r.Context(), r.Submission(call, output))
	switch {
	case errors.Is(err, core.ErrBadRequest) || errors.Is(err, core.ErrBusy):
		return err
	case err != nil:
		return r.Reply(http.StatusOK, response{Status: sandboxError, Message: err.Error(), Files: map[string][]byte{}})
	}
	out := responseOf(call.Language, result, output)
	out.Files = fetch(in.FetchFiles, call.Files, result.Files)
	return r.Reply(http.StatusOK, out)
}
