package soak

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"strings"

	"sandbox/e2e/rig"
)

type object = map[string]any

// jobs take several steps over HTTP, or check more than a trial does. Each says what went wrong.
var jobs = []struct {
	name    string
	percent int
	do      func(s *soak, ctx context.Context, mark string) error
}{
	{"mount", 4, (*soak).readMount},
	{"change set", 3, (*soak).changeFile},
	{"cases", 3, (*soak).gradeCases},
	{"E2B sandbox", 3, (*soak).useE2B},
}

// pickJob gives false for the rest of the mix, which is trials.
func pickJob(random *rand.Rand) (job int, ok bool) {
	n := random.IntN(100)
	for i := range jobs {
		if n -= jobs[i].percent; n < 0 {
			return i, true
		}
	}
	return 0, false
}

// ask sends a request that must succeed, and decodes the answer if that is wanted.
func ask(ctx context.Context, api rig.API, route string, body, answer any) error {
	reply, err := api.Try(ctx, route, body)
	if err != nil || reply.Status >= http.StatusMultipleChoices {
		return errors.Join(err, fmt.Errorf("%s gave %d: %s", route, reply.Status, reply.Body))
	}
	if text, ok := answer.(*string); ok {
		*text = reply.Body
	} else if answer != nil {
		return json.Unmarshal([]byte(reply.Body), answer)
	}
	return nil
}

func expect(what string, got, want any) error {
	if fmt.Sprint(got) != fmt.Sprint(want) {
		return fmt.Errorf("%s is %.500q and not %q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
	return nil
}

func succeeded(result rig.Result) error {
	if result.Status != "ok" {
		return fmt.Errorf("the run gave %s (%s) with %.300q", result.Status, result.Message, result.Stderr)
	}
	return nil
}

// share puts the mark in a file of that name, in the shared folder.
func (s *soak) share(mark string) (path string, err error) {
	path = s.shared + "/" + mark
	return path, errors.Join(os.WriteFile(path, []byte(mark), 0o644), s.Own(path))
}

func (s *soak) readMount(ctx context.Context, mark string) error {
	path, err := s.share(mark)
	defer os.Remove(path)
	request, result := rig.Bash("cat /data/"+mark), rig.Result{}
	request.Mounts = []rig.Mount{{From: s.shared, Path: "/data"}}
	return cmp.Or(err, ask(ctx, s.server.API, "POST /api/execute", request, &result), succeeded(result), expect("stdout", result.Stdout, mark))
}

// changeFile applies every other change set, and discards the rest.
func (s *soak) changeFile(ctx context.Context, mark string) error {
	path, err := s.share(mark)
	defer os.Remove(path)
	request := rig.Bash("printf ' changed' >>/data/" + mark)
	request.Mounts = []rig.Mount{{From: s.shared, Path: "/data", Mode: "edit"}}
	var result struct {
		rig.Result
		ID      string `json:"changes_id"`
		Changes []struct{ Path, Kind string }
	}
	if err := cmp.Or(err, ask(ctx, s.server.API, "POST /api/execute", request, &result), succeeded(result.Result)); err != nil {
		return err
	}
	route, want := "DELETE /api/changes/"+result.ID, mark
	if s.changeSets.Add(1)%2 == 0 {
		route, want = "POST /api/changes/"+result.ID+"/apply", mark+" changed"
	}
	if err := cmp.Or(expect("the change set", result.Changes, "[{"+path+" modified}]"), ask(ctx, s.server.API, route, nil, nil)); err != nil {
		return errors.Join(err, errors.New(result.Message))
	}
	text, err := os.ReadFile(path)
	return cmp.Or(err, expect("the file", string(text), want))
}

func (s *soak) gradeCases(ctx context.Context, mark string) error {
	var result struct {
		Message string
		Cases   []struct {
			Stdout, Message string
			Passed          bool
		}
	}
	cases := []object{{"stdin": mark + "a", "expected_output": mark + "a"}, {"stdin": mark + "b", "expected_output": mark}}
	if err := ask(ctx, s.server.API, "POST /api/execute", object{"language": "bash", "code": "cat", "cpu_time": 5, "cases": cases}, &result); err != nil {
		return err
	}
	var got []any
	messages := result.Message
	for _, one := range result.Cases {
		got, messages = append(got, one.Stdout, one.Passed), messages+one.Message
	}
	if err := expect("the result", got, []any{mark + "a", true, mark + "b", false}); err != nil {
		return fmt.Errorf("%w (%s)", err, messages)
	}
	return nil
}

// useE2B makes a sandbox, and passes the mark through a file, a variable and a pause.
func (s *soak) useE2B(ctx context.Context, mark string) (err error) {
	control := s.server.As("").With("X-API-Key", s.server.Token)
	var made struct{ SandboxID, EnvdAccessToken string }
	if err := ask(ctx, control, "POST /sandboxes", object{"templateID": "base"}, &made); err != nil {
		return err
	}
	route := "/sandboxes/" + made.SandboxID
	defer func() { err = errors.Join(err, ask(ctx, control, "DELETE "+route, nil, nil)) }()
	inside := s.server.As("").With("X-Access-Token", made.EnvdAccessToken).With("E2b-Sandbox-Id", made.SandboxID)
	var first, second string
	err = errors.Join(
		ask(ctx, inside.With("Content-Type", "application/octet-stream"), "POST /files?path=/home/user/in", strings.NewReader(mark), nil),
		ask(ctx, inside, "POST /execute", object{"code": "import os; kept = open('in').read() + str(os.listdir())"}, &first),
		ask(ctx, control, "POST "+route+"/pause", nil, nil),
		ask(ctx, control, "POST "+route+"/connect", object{"timeout": 300}, nil),
		ask(ctx, inside, "POST /execute", object{"code": "kept"}, &second))
	if err == nil && !strings.Contains(second, mark+"['in']") {
		err = errors.New("the cells did not give the mark")
	}
	if err != nil {
		return fmt.Errorf("%w: %s%s", err, first, second)
	}
	return nil
}
