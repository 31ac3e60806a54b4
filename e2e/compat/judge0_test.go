package compat

import (
	"archive/zip"
	"bytes"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

func archive(t *testing.T, files map[string]string) string {
	var data bytes.Buffer
	w := zip.NewWriter(&data)
	for name, content := range files {
		entry, err := w.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(entry, content)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return encode(data.String())
}

func TestJudge0GivesEachStatus(t *testing.T) {
	s := serve(t, newAccount(t, "[policy]\ndeny_imports = ['pickle']"))
	status := func(id int, description string, pairs ...any) object {
		return with(object{"status.id": id, "status.description": description}, pairs...)
	}
	examples := map[string]example{
		"accepted":        {with(bash(`printf 'a  \r\nb\n\n'`), "expected_output", "a\nb"), status(3, "Accepted", "exit_code", 0, "stderr", nil, "message", nil)},
		"a long output":   {with(bash("seq 100000"), "expected_output", strings.Replace(manyLines(), "\n50000\n", "\n5000\n", 1)), status(4, "Wrong Answer")},
		"and a right one": {with(bash("seq 100000"), "expected_output", manyLines()), status(3, "Accepted", "stdout", manyLines())},
		"leading space":   {with(bash("echo ' a'"), "expected_output", "a"), status(4, "Wrong Answer", "stdout", " a\n")},
		"nothing wanted":  {with(bash("echo a"), "expected_output", ""), status(4, "Wrong Answer")},
		"CPU time":        {with(bash("while :; do :; done"), "cpu_time_limit", "0.2"), status(5, "Time Limit Exceeded", "message", "~CPU time", "exit_code", nil)},
		"wall time":       {with(bash("sleep 60"), "wall_time_limit", 0.3), status(5, "Time Limit Exceeded")},
		"denied":          {python("import pickle"), status(6, "Compilation Error", "compile_output", "~pickle", "time", nil)},
		"SIGSEGV":         {bash("kill -SEGV $$"), status(7, "Runtime Error (SIGSEGV)", "exit_signal", 11)},
		"endless output":  {bash("yes | head -c 50M"), status(8, "Runtime Error (SIGXFSZ)", "message", "~stdout passed 4 MiB")},
		"SIGFPE":          {bash("kill -FPE $$"), status(9, "Runtime Error (SIGFPE)")},
		"SIGABRT":         {bash("kill -ABRT $$"), status(10, "Runtime Error (SIGABRT)")},
		"an exit code":    {with(bash("echo a; echo b >&2; exit 139"), "expected_output", "a"), status(11, "Runtime Error (NZEC)", "exit_code", 139, "stderr", "b\n")},
		"a syntax error":  {python("print("), status(11, "Runtime Error (NZEC)", "stderr", "~line 1", "compile_output", nil)},
		"another signal":  {bash("kill -USR1 $$"), status(12, "Runtime Error (Other)", "exit_signal", 10)},
		"memory":          {with(python("import time; x = b'x' * 200_000_000; time.sleep(5)"), "memory_limit", 64000), status(12, "Runtime Error (Other)", "message", "~memory limit")},
	}
	names := slices.Sorted(maps.Keys(examples))
	var batch []object
	for _, name := range names {
		batch = append(batch, examples[name].request)
	}
	for i, token := range accept(t, s.API, batch...) {
		assertHas(t, verdict(t, s.API, token), examples[names[i]].want, names[i])
	}

	statuses := call[[]object](t, s.API, 200, "GET /judge0/statuses", nil)
	require.Len(t, statuses, 14)
	assert.Equal(t, object{"id": 14.0, "description": "Exec Format Error"}, statuses[13])
}

// manyLines is what seq 100000 prints, which is more than an ordinary result keeps.
func manyLines() string {
	var out strings.Builder
	for i := range 100000 {
		out.WriteString(strconv.Itoa(i+1) + "\n")
	}
	return out.String()
}

func TestJudge0WaitsInItsQueueAndCanBeCancelled(t *testing.T) {
	s, sleeper := serve(t, newAccount(t, ""), "--concurrency", "1", "--queue", "0"), rig.NewSleeper()
	tokens := accept(t, s.API, with(bash(string(sleeper)), "wall_time_limit", 300), bash("echo next"))
	sleeper.Await(t)
	assertHas(t, read(t, s.API, tokens[0]), object{"status.id": 2, "status.description": "Processing", "finished_at": nil}, "first")
	assertHas(t, read(t, s.API, tokens[1]), object{"status.id": 1, "status.description": "In Queue", "stdout": nil, "time": nil}, "second")
	assertHas(t, call[object](t, s.API, 429, execute, piston("bash", "true")), object{"message": "~too many"}, "Piston")

	run := call[[]object](t, s.API, 200, "GET /api/runs", nil)[0]
	assert.Equal(t, "Judge0 submission "+tokens[0], run["title"])
	s.Want(t, 200, "POST /api/runs/"+run["id"].(string)+"/cancel", nil)
	assertHas(t, verdict(t, s.API, tokens[0]), object{"status.id": 13, "status.description": "Internal Error", "message": "~cancelled"}, "first")
	assertHas(t, verdict(t, s.API, tokens[1]), object{"stdout": "next\n"}, "second")
}

func TestJudge0sDocumentedRequests(t *testing.T) {
	s := serve(t, newAccount(t, ""))
	api := s.As("").With("X-Auth-Token", s.Token)

	created := call[object](t, api, 201, submit+"/?base64_encoded=false&wait=false", with(python("print('hi', input())"), "stdin", "you"))
	require.Len(t, created, 1)
	token := created["token"].(string)
	assert.Regexp(t, `^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`, token)
	all := verdict(t, api, token)
	assertHas(t, all, object{"source_code": "~input", "stdin": "you", "language.id": 71, "language.name": "~Python (3.", "cpu_time_limit": "5.000"}, "fields=*")
	assert.Regexp(t, `^\d{4}-\d\d-\d\dT[\d:.]{12}Z$`, all["finished_at"])
	plain := call[object](t, api, 200, "GET /judge0/submissions/"+token, nil)
	assert.ElementsMatch(t, strings.Fields("stdout time memory stderr token compile_output message status"), slices.Collect(maps.Keys(plain)))
	assert.Regexp(t, `^\d+\.\d{3}$`, plain["time"])
	assert.Greater(t, plain["memory"], 1000.0)
	assert.Equal(t, object{"stdout": encode("hi you\n"), "stderr": nil, "status_id": 3.0, "language_id": 71.0},
		call[object](t, api, 200, "GET /judge0/submissions/"+token+"?base64_encoded=true&fields=stdout,stderr,status_id,language_id", nil))
	assertHas(t, call[object](t, api, 400, "GET /judge0/submissions/"+token+"?fields=stdout,colour", nil), object{"error": "invalid fields: [colour]"}, "fields")
	call[object](t, api, 404, "GET /judge0/submissions/unknown", nil)

	tryExamples(t, api, 201, submit+"?wait=true", map[string]example{
		"an id as text, nulls, and what changes no verdict": {
			with(bash("echo ok"), "language_id", "46", "stdin", nil, "expected_output", nil, "stack_limit", nil, "callback_url", nil, "input", "unknown",
				"cpu_extra_time", 0.5, "number_of_runs", 1, "enable_network", false, "enable_per_process_and_thread_time_limit", false),
			object{"stdout": "ok\n", "status.id": 3},
		},
		"the CPU limit's name":    {with(bash("for ((i = 0; i < 5000000; i++)); do :; done"), "cpu_time_limit", 0.05), object{"message": `~raise "cpu_time_limit"`}},
		"the time limit's name":   {with(bash("sleep 20"), "wall_time_limit", 0.1), object{"message": "~raise the wall_time_limit"}},
		"the memory limit's name": {with(python("b'x' * (200 << 20)"), "memory_limit", 64000), object{"message": `~raise "memory_limit"`}},
		"a later version's id":    {with(python("print(1)"), "language_id", 100), object{"stdout": "1\n"}},
		"arguments":               {with(bash(`printf '[%s]' "$@"`), "command_line_arguments", `a 'b c' $HOME *`), object{"stdout": "[a][b c][$HOME][*]"}},
		"one stream":              {with(bash("echo a >&2"), "redirect_stderr_to_stdout", true), object{"stdout": "a\n", "stderr": nil}},
		"files": {
			with(python("import lib; print(lib.x, open('d/in.bin', 'rb').read())"), "additional_files", archive(t, map[string]string{"lib.py": "x = 1", "d/": "", `d\in.bin`: "\xff"})),
			object{"stdout": "1 b'\\xff'\n"},
		},
		"bytes without base64": {bash(`printf '\xfe'`), object{"token": "~-", "error": "~use base64_encoded=true"}},
	})
	tryExamples(t, api, 201, submit+"?wait=true&base64_encoded=true", map[string]example{
		"bytes": {with(bash(encode("cat")), "stdin", "/gD/\nCg\n", "expected_output", encode("\xfe\x00\xff")), object{"stdout": encode("\xfe\x00\xff\n"), "status.id": 3}},
	})
	assertHas(t, call[object](t, api, 201, submit+"?wait=true", strings.NewReader("language_id=46&source_code=echo+form")), object{"stdout": "form\n"}, "a form")

	answers := call[[]object](t, api, 201, submit+"/batch", object{"submissions": []object{bash("true"), {"language_id": 123456789, "source_code": "1"}, bash("")}})
	assert.Equal(t, []object{{"language_id": []any{"language with id 123456789 doesn't exist"}}, {"source_code": []any{"can't be blank"}}}, answers[1:])
	assert.Equal(t, object{"submissions": []any{object{"token": token}, nil, answers[0]}},
		call[object](t, api, 200, "GET /judge0/submissions/batch?fields=token&tokens="+token+",unknown,"+answers[0]["token"].(string), nil))
	for _, size := range []int{0, 21} {
		assertHas(t, call[object](t, api, 400, submit+"/batch", object{"submissions": slices.Repeat([]object{bash("true")}, size)}), object{"error": "~in a batch"}, "size")
	}

	assert.Contains(t, call[[]object](t, api, 200, "GET /judge0/languages", nil), call[object](t, api, 200, "GET /judge0/languages/71", nil))
	assertHas(t, call[object](t, api, 200, "GET /judge0/config_info", nil), object{"max_memory_limit": 524288, "enable_callbacks": false, "max_submission_batch_size": 20}, "config")
	assertHas(t, call[object](t, api, 200, "GET /judge0/about", nil), object{"version": "1.13.1"}, "about")
}

func TestJudge0RefusesWhatItWouldNotHonour(t *testing.T) {
	s := serve(t, newAccount(t, ""))
	for _, c := range []struct {
		attribute string
		value     any
		fault     string
	}{
		{"language_id", nil, "can't be blank"},
		{"language_id", 89, "language with id 89 doesn't exist"},
		{"language_id", "python", "is not a number"},
		{"source_code", strings.Repeat("#", 1<<20+1), "larger than"},
		{"stdin", []int{1}, "must be a string"},
		{"wall_time_limit", 100000, "must be less than or equal to 600"},
		{"cpu_time_limit", 0, "must be greater than 0"},
		{"cpu_time_limit", "NaN", "is not a number"},
		{"memory_limit", 1 << 20, "limits.max_memory"},
		{"memory_limit", 2048, "greater than or equal to 16384"},
		{"stack_limit", 128000, "leave it out"},
		{"max_file_size", 1024, "leave it out"},
		{"max_processes_and_or_threads", 60, "must be 128"},
		{"number_of_runs", 3, "must be 1"},
		{"enable_network", true, "must be false"},
		{"enable_per_process_and_thread_memory_limit", "true", "leave it out"},
		{"redirect_stderr_to_stdout", true, "expected_output"},
		{"callback_url", s.URL, "callback_hosts"},
		{"compiler_options", "-O2", "no compiler options"},
		{"command_line_arguments", "'open", "can't be split"},
		{"additional_files", encode("text"), "not a zip"},
		{"additional_files", archive(t, map[string]string{"../out": ""}), "inside the working folder"},
		{"additional_files", archive(t, map[string]string{"zeros": strings.Repeat("0", 32<<20+1)}), "32 MiB"},
	} {
		faults := call[map[string][]string](t, s.API, 422, submit, with(bash("true"), "expected_output", "", c.attribute, c.value))
		assert.Len(t, faults, 1, faults)
		assert.Contains(t, strings.Join(faults[c.attribute], "\n"), c.fault)
	}
	assertHas(t, call[object](t, s.API, 400, submit, strings.NewReader("{")), object{"error": "~JSON"}, "not JSON")
	assertHas(t, call[object](t, s.API, 503, submit, with(bash("package main"), "language_id", 60)), object{"error": "~go can't run"}, "no toolchain")
	assert.Empty(t, call[[]object](t, s.API, 200, "GET /api/runs", nil))
}
