package e2b

import (
	"errors"
	"net/http"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type codeContext struct {
	ID       string `json:"id"`
	Language string `json:"language"`
	Dir      string `json:"cwd"`
}

func createContext(r *compat.Request) error {
	var in codeContext
	if err := r.Decode(&in); err != nil {
		return err
	}
	made, err := r.Session.CreateContext(r.Context(), in.Language, in.Dir)
	if errors.Is(err, core.ErrBadRequest) {
		// The language or the folder is unknown. With another status, older SDKs would drop the message.
		return compat.Errorf(http.StatusNotFound, "%v", r.Client.Redact(err))
	}
	if err != nil {
		return err
	}
	return r.Reply(http.StatusOK, codeContext(made))
}

func listContexts(r *compat.Request) error {
	all, err := r.Session.Contexts()
	if err != nil {
		return err
	}
	out := []codeContext{}
	for _, c := range all {
		out = append(out, codeContext(c))
	}
	return r.Reply(http.StatusOK, out)
}

func restartContext(r *compat.Request) error {
	return noContent(r, r.Session.RestartContext(r.Context(), r.PathValue("id")))
}

func removeContext(r *compat.Request) error {
	return noContent(r, r.Session.RemoveContext(r.Context(), r.PathValue("id")))
}
