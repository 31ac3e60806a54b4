// Package piston serves version 2 of Piston's API.
package piston

import (
	"net/http"
	"slices"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

type adapter struct{ compat.Server }

// New makes the API.
func New(server compat.Server) compat.API {
	a := adapter{server}
	return compat.API{
		Routes:  map[string]func(*compat.Request) error{"GET /piston/api/v2/runtimes": a.listRuntimes, "POST /piston/api/v2/execute": a.execute},
		Secret:  compat.BearerOrBasic,
		Refusal: func(status int, message string) (int, any) { return status, map[string]string{"message": message} },
	}
}

// names are Piston's for each of sandbox's languages. The first is the one that it reports.
var names = map[string][]string{
	"bash":       {"bash", "sh"},
	"c":          {"c", "gcc"},
	"cpp":        {"c++", "cpp", "g++"},
	"go":         {"go", "golang"},
	"javascript": {"javascript", "js", "node-js", "node-javascript"},
	"python":     {"python", "py", "py3", "python3"},
	"rust":       {"rust", "rs"},
	"typescript": {"typescript", "ts", "node-ts", "tsc"},
}

// languageName gives sandbox's name for one of Piston's.
func languageName(name string) string {
	for ours, theirs := range names {
		if slices.Contains(theirs, name) {
			return ours
		}
	}
	return name
}

type runtime struct {
	Language string   `json:"language"`
	Version  string   `json:"version"`
	Aliases  []string `json:"aliases"`
}

func runtimeOf(language compat.Language) runtime {
	var all []string
	for _, name := range slices.Concat(names[language.Name], []string{language.Name}, language.Aliases) {
		if !slices.Contains(all, name) {
			all = append(all, name)
		}
	}
	return runtime{Language: all[0], Version: language.Version, Aliases: all[1:]}
}

func (a adapter) listRuntimes(r *compat.Request) error {
	languages, err := a.Languages.Usable(r)
	if err != nil {
		return err
	}
	runtimes := []runtime{}
	for _, language := range languages {
		runtimes = append(runtimes, runtimeOf(language))
	}
	return r.Reply(http.StatusOK, runtimes)
}

func (a adapter) execute(r *compat.Request) error {
	var in request
	if err := r.Decode(&in); err != nil {
		return err
	}
	language, err := in.findLanguage(r, a.Languages)
	if err != nil {
		return err
	}
	settings, err := a.Settings.Settings()
	if err != nil {
		return err
	}
	call, err := in.call(language.Name, settings)
	if err != nil {
		return err
	}
	call.FieldNames = map[string]string{"cpu_time": "run_cpu_time", "timeout": "run_timeout", "memory": "run_memory_limit"}
	output := compat.Capture(&call, settings)
	result, err := r.Client.Submit(r.Context(), r.Submission(call, output))
	if err != nil {
		return err
	}
	if compat.Refused(result) {
		return core.Errorf(core.ErrBadRequest, "%s", result.Message)
	}
	return r.Reply(http.StatusOK, responseOf(language, result, output))
}
