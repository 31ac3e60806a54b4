package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	sumInCPP    = "#include <cstdio>\nint main() { long a, b; if (scanf(\"%ld %ld\", &a, &b) == 2) printf(\"%ld\\n\", a + b); }\n"
	sumInPython = "print(sum(map(int, input().split())))  # submission %d\n"
)

// sumCase is an input for those programs, with its answer.
type sumCase struct {
	Stdin    string `json:"stdin"`
	Expected string `json:"expected_output"`
}

func sumCases(count int) (cases []sumCase) {
	for i := range count {
		cases = append(cases, sumCase{fmt.Sprintln(i, 7), fmt.Sprintln(i + 7)})
	}
	return cases
}

// runWith runs the command on a case, and checks its output.
func (c command) runWith(one sumCase) error {
	cmd := exec.Command(c[0], c[1:]...)
	cmd.Stdin = strings.NewReader(one.Stdin)
	out, err := cmd.CombinedOutput()
	if err != nil || string(out) != one.Expected {
		return errors.Join(err, fmt.Errorf("%s printed %.200q", c[0], out))
	}
	return nil
}

// grader sends cases to a server, which it starts at the first request.
type grader struct {
	start  func() (*httpServer, error)
	server *httpServer
}

func newGrader(program, home string) *grader {
	g := &grader{}
	g.start = sync.OnceValues(func() (_ *httpServer, err error) {
		g.server, err = startHTTP(program, home)
		return g.server, err
	})
	return g
}

// grade fails unless every case passes.
func (g *grader) grade(language, code string, cases []sumCase) error {
	server, err := g.start()
	if err != nil {
		return err
	}
	body, _ := json.Marshal(map[string]any{"language": language, "code": code, "cpu_time": 2, "cases": cases}) // it always encodes
	status, err := post(server.url, server.token, "grader", string(body), `{"status":"ok","exit_code":0,`)
	if err == nil && status != http.StatusOK {
		err = fmt.Errorf("the server answered with %d", status)
	}
	return err
}

func (g *grader) stop() {
	if g.server != nil {
		g.server.stop()
	}
}

// inParallel does count pieces of work, atOnce at a time, and gives the seconds that they took.
func inParallel(count, atOnce int, work func(int) error) (float64, error) {
	began, errs := time.Now(), make([]error, atOnce)
	var next atomic.Int64
	var workers sync.WaitGroup
	for w := range atOnce {
		workers.Go(func() {
			for i := int(next.Add(1)); i <= count && errs[w] == nil; i = int(next.Add(1)) {
				errs[w] = work(i - 1)
			}
		})
	}
	workers.Wait()
	return time.Since(began).Seconds(), errors.Join(errs...)
}

func gradingRows(sandbox command, home string) []row {
	return []row{manyCasesRow(sandbox, home), manySubmissionsRow(sandbox, home)}
}

// manyCasesRow counts the build on neither side: the first round fills sandbox's cache.
func manyCasesRow(sandbox command, home string) row {
	cases, g := sumCases(400), newGrader(sandbox[0], filepath.Join(home, "cases"))
	compiler, compilerErr := bareInterpreter(sandbox, "cpp")
	program := filepath.Join(home, "sum")
	build := sync.OnceValue(func() error {
		err := os.WriteFile(program+".cpp", []byte(sumInCPP), 0o600)
		if err == nil {
			_, err = compiler.with("-O2", "-o", program, program+".cpp").run()
		}
		return err
	})
	bubblewrap := command{"bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", program}
	rate := func(seconds float64, err error) (float64, error) { return float64(len(cases)) / seconds, err }
	return row{
		name: "400 cases of a small C++ program, compared with bwrap --unshare-all", unit: "/s", samples: 5, target: timesAtLeast(0.8), done: g.stop,
		ours: func() (float64, error) {
			return rate(inParallel(1, 1, func(int) error { return g.grade("cpp", sumInCPP, cases) }))
		},
		baseline: func() (float64, error) {
			if err := build(); err != nil {
				return 0, err
			}
			return rate(inParallel(len(cases), runtime.NumCPU(), func(i int) error { return bubblewrap.runWith(cases[i]) }))
		},
		missing: func() string {
			if _, err := exec.LookPath("bwrap"); err != nil || compilerErr != nil {
				return "bwrap and a toolchain for C++"
			}
			return ""
		},
	}
}

func manySubmissionsRow(sandbox command, home string) row {
	const submissions, clients = 300, 16
	cases, g := sumCases(10), newGrader(sandbox[0], filepath.Join(home, "submissions"))
	return row{
		name: "300 Python submissions with 10 cases each, compared with 3,000 bare interpreters", unit: "s", samples: 1, target: timesAtMost(1), done: g.stop,
		ours: func() (float64, error) {
			return inParallel(submissions, clients, func(i int) error { return g.grade("python", fmt.Sprintf(sumInPython, i), cases) })
		},
		baseline: func() (float64, error) {
			python, err := bareInterpreter(sandbox, "python")
			if err != nil {
				return 0, err
			}
			return inParallel(submissions*len(cases), runtime.NumCPU(), func(i int) error {
				return python.with("-c", fmt.Sprintf(sumInPython, i/len(cases))).runWith(cases[i%len(cases)])
			})
		},
	}
}
