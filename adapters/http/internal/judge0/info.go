package judge0

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"sandbox/adapters/http/internal/compat"
	"sandbox/core"
)

// language is one of sandbox's, as Judge0 knows it.
type language struct {
	name string
	// title takes the version.
	title string
	// ids has one for each of Judge0's versions. They all mean the server's toolchain, and only the first is listed.
	ids []int
}

var languages = []language{
	{"bash", "Bash (%s)", []int{46}},
	{"c", "C (GCC %s)", []int{50, 48, 49, 103}},
	{"cpp", "C++ (GCC %s)", []int{54, 52, 53, 105}},
	{"go", "Go (%s)", []int{60, 95, 106, 107}},
	{"java", "Java (OpenJDK %s)", []int{62, 91}},
	{"javascript", "JavaScript (Node.js %s)", []int{63, 93, 97, 102}},
	{"python", "Python (%s)", []int{71, 92, 100, 109, 113}},
	{"rust", "Rust (%s)", []int{73, 108}},
	{"typescript", "TypeScript (Node.js %s)", []int{74, 94, 101}},
}

// languageOf gives a language without a name for an unknown id.
func languageOf(id int) language {
	if i := slices.IndexFunc(languages, func(l language) bool { return slices.Contains(l.ids, id) }); i >= 0 {
		return languages[i]
	}
	return language{}
}

type languageInfo struct {
	ID       int    `json:"id"`
	Name     string `json:"name"`
	Archived bool   `json:"is_archived"`
}

func (a adapter) listLanguages(r *compat.Request) error {
	usable, err := a.Languages.Usable(r)
	if err != nil {
		return err
	}
	all := []languageInfo{}
	for _, l := range languages {
		if i := slices.IndexFunc(usable, func(u compat.Language) bool { return u.Name == l.name }); i >= 0 {
			all = append(all, languageInfo{ID: l.ids[0], Name: fmt.Sprintf(l.title, usable[i].Version)})
		}
	}
	return r.Reply(http.StatusOK, all)
}

func (a adapter) getLanguage(r *compat.Request) error {
	id, _ := strconv.Atoi(r.PathValue("id")) // zero is no language's
	info, err := a.findLanguage(r, id)
	if err != nil {
		return err
	}
	return r.Reply(http.StatusOK, info)
}

func (a adapter) findLanguage(r *compat.Request, id int) (languageInfo, error) {
	l := languageOf(id)
	if l.name == "" {
		return languageInfo{}, core.Errorf(core.ErrNotFound, "language with id %d doesn't exist", id)
	}
	found, err := a.Languages.Find(r, l.name)
	return languageInfo{ID: id, Name: fmt.Sprintf(l.title, found.Version)}, err
}

func listStatuses(r *compat.Request) error {
	var all []object
	for s := inQueue; s <= execFormatError; s++ {
		all = append(all, s.object())
	}
	return r.Reply(http.StatusOK, all)
}

// getAbout gives the version of the API, which is what clients check.
func getAbout(r *compat.Request) error {
	return r.Reply(http.StatusOK, object{"version": "1.13.1", "homepage": "", "source_code": "", "maintainer": "sandbox"})
}

// getConfig has every key of Judge0's, because its Python client needs them all. A limit that can't be set is zero.
func (a adapter) getConfig(r *compat.Request) error {
	settings, err := a.Settings.Settings()
	if err != nil {
		return err
	}
	longest, defaults := settings.MaxTimeout.Seconds(), defaultLimits(settings)
	maxMemory, _ := settings.Ceilings()
	return r.Reply(http.StatusOK, object{
		"cpu_time_limit": defaults.CPUTime, "max_cpu_time_limit": longest,
		"wall_time_limit": defaults.WallTime, "max_wall_time_limit": longest,
		"memory_limit": defaults.MemoryKB, "max_memory_limit": maxMemory / core.KiB,
		"cpu_extra_time": 0, "max_cpu_extra_time": longest,
		"stack_limit": defaultStackKB, "max_stack_limit": maxStackKB,
		"max_file_size": 0, "max_max_file_size": 0,
		"max_processes_and_or_threads": settings.Limits.Processes, "max_max_processes_and_or_threads": settings.Limits.Processes,
		"number_of_runs": 1, "max_number_of_runs": 1,
		"enable_network": hasNetwork(settings), "allow_enable_network": hasNetwork(settings),
		"enable_per_process_and_thread_time_limit": false, "allow_enable_per_process_and_thread_time_limit": false,
		"enable_per_process_and_thread_memory_limit": false, "allow_enable_per_process_and_thread_memory_limit": false,
		"enable_callbacks": len(settings.CallbackHosts) > 0, "callbacks_max_tries": callbackTries, "callbacks_timeout": callbackTimeout.Seconds(),
		"enable_additional_files": true, "max_extract_size": core.MaxInputSize / core.KiB,
		"enable_batched_submissions": true, "max_submission_batch_size": maxBatch, "max_queue_size": core.MaxOpenSubmissions,
		"enable_compiler_options": true, "allowed_languages_for_compile_options": []string{},
		"enable_command_line_arguments": true, "enable_wait_result": true, "enable_submission_delete": false,
		"redirect_stderr_to_stdout": false, "maintenance_mode": false, "use_docs_as_homepage": false, "submission_cache_duration": 0,
	})
}

// hasNetwork reports whether submissions, which run in the default environment, can reach anything.
func hasNetwork(settings core.Settings) bool {
	return settings.Environments[settings.DefaultEnvironment].Grants.Any()
}
