package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
)

func httpRows(program, scratch string) []row {
	report := sync.OnceValues(func() (string, error) { return benchmarkInside(program, scratch) })
	figure := func(unit string) probe {
		return func() (float64, error) {
			file, err := report()
			if err != nil {
				return 0, err
			}
			return numberIn(file, `([\d.]+) `+unit)
		}
	}
	crowd := func(clients, stdin int) probe {
		return func() (float64, error) {
			return peakUnderLoad(program, filepath.Join(scratch, "http"), clients, stdin)
		}
	}
	return []row{
		{name: "Python print(1) over HTTP, compared with the engine", unit: "ms", samples: 1, target: growthAtMost(1), ours: figure("http-ms"), baseline: figure("engine-ms")},
		{name: "Peak memory of serve with 200 clients, compared with one", unit: "MB", samples: 1, target: growthAtMost(50), ours: crowd(200, 0), baseline: crowd(1, 0)},
		{name: "Peak memory of serve with 200 clients of 30 MB each", unit: "MB", samples: 1, target: atMost(1000), ours: crowd(200, 30e6)},
	}
}

// benchmarkInside runs the Go benchmark that can reach the engine with no front end, and gives the file of its report.
func benchmarkInside(program, scratch string) (string, error) {
	dir := filepath.Join(scratch, "inside")
	test, report := filepath.Join(dir, "app.test"), filepath.Join(dir, "report")
	parts, _ := filepath.Glob(program + "-*")
	for _, step := range []command{{"go", "test", "-c", "-o", test, "sandbox/cmd/internal/app"}, command{"cp"}.with(parts...).with(dir)} {
		if _, err := step.run(); err != nil {
			return "", err
		}
	}
	out, err := exec.Command(test, "-test.run=^$", "-test.bench=HTTPBesideEngine", "-test.benchtime=101x").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, out)
	}
	return report, os.WriteFile(report, out, 0o600)
}

// httpServer is a running sandbox serve. Its url is that of the route that runs code.
type httpServer struct {
	cmd        *exec.Cmd
	url, token string
}

func startHTTP(program, home string) (*httpServer, error) {
	if err := configure(home, ""); err != nil {
		return nil, err
	}
	s := &httpServer{cmd: exec.Command(program, "serve", "--home", home, "--mode", "permissive", "--addr", "127.0.0.1:0"), token: rand.Text()}
	s.cmd.Env, s.cmd.Stderr = append(os.Environ(), "SANDBOX_TOKEN="+s.token), os.Stderr
	out, err := s.cmd.StdoutPipe()
	if err := errors.Join(err, s.cmd.Start()); err != nil {
		return nil, err
	}
	greeting, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		s.stop()
		return nil, err
	}
	s.url = strings.TrimSpace(strings.TrimPrefix(greeting, "Listening on ")) + "/api/execute"
	return s, nil
}

func (s *httpServer) stop() { _, _ = s.cmd.Process.Signal(syscall.SIGTERM), s.cmd.Wait() }

// peakUnderLoad is the server's own largest resident size, with clients that all call at once.
func peakUnderLoad(program, home string, clients, stdinBytes int) (float64, error) {
	s, err := startHTTP(program, home)
	if err != nil {
		return 0, err
	}
	defer s.stop()
	body := fmt.Sprintf(`{"language":"python","code":"import sys; print(sys.stdin.read().count('x'))","stdin":"%s"}`, strings.Repeat("x", stdinBytes))
	statuses, errs := make([]int, clients), make([]error, clients)
	var crowd sync.WaitGroup
	for i := range clients {
		crowd.Go(func() {
			statuses[i], errs[i] = post(s.url, s.token, fmt.Sprint(i), body, fmt.Sprintf(`"stdout":"%d\n"`, stdinBytes))
		})
	}
	crowd.Wait()
	if !slices.Contains(statuses, http.StatusOK) {
		return 0, errors.Join(errors.New("no client was served"), errors.Join(errs...))
	}
	kibibytes, err := numberIn(fmt.Sprintf("/proc/%d/status", s.cmd.Process.Pid), `VmHWM:\s*(\d+)`)
	return kibibytes * 1024 / 1e6, errors.Join(err, errors.Join(errs...))
}

// post accepts the wanted answer, or a 429.
func post(url, token, user, body, want string) (int, error) {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "X-Sandbox-User": {user}, "Expect": {"100-continue"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusTooManyRequests && !strings.Contains(string(answer), want) {
		err = fmt.Errorf("wrong answer: %.1000s", answer)
	}
	return response.StatusCode, err
}
