package cli

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"sandbox/e2e/rig"
)

// TestScripts runs the scenarios in testdata. Besides testscript's own commands, they have:
//
//	sandbox ARG...             must exit with 0
//	exits N sandbox ARG...     must exit with N
//	refused PATTERN sandbox …  must exit with 125, no stdout, and one line on stderr that matches
func TestScripts(t *testing.T) {
	rig.EachUser(t, func(t *testing.T, a *rig.Account) {
		a.NeedNative(t)
		run := func(ts *testscript.TestScript, want int, args []string) {
			ts.Check(a.Own(ts.Getenv("WORK")))
			args = append([]string{filepath.Join(a.Bin, args[0])}, args[1:]...)
			if a.UID != os.Getuid() {
				id := strconv.Itoa(a.UID)
				args = append([]string{"setpriv", "--reuid", id, "--regid", id, "--clear-groups"}, args...)
			}
			got, err := 0, ts.Exec(args[0], args[1:]...)
			if exit, ok := errors.AsType[*exec.ExitError](err); ok {
				got, err = exit.ExitCode(), nil
			}
			ts.Check(err)
			if got != want {
				ts.Fatalf("exit code %d, want %d", got, want)
			}
		}
		testscript.Run(t, testscript.Params{
			Dir:         "testdata",
			WorkdirRoot: a.Work,
			Setup: func(env *testscript.Env) error {
				env.Vars = append(append(env.Vars, a.Env...), "HOME="+env.WorkDir+"/home")
				return errors.Join(
					os.MkdirAll(env.WorkDir+"/home", 0o755),
					os.CopyFS(env.WorkDir+"/examples", os.DirFS(rig.Checkout("docs", "examples"))))
			},
			Cmds: map[string]func(*testscript.TestScript, bool, []string){
				"sandbox": func(ts *testscript.TestScript, negated bool, args []string) {
					if negated {
						ts.Fatalf("name the exit code: exits N sandbox")
					}
					run(ts, 0, append([]string{"sandbox"}, args...))
				},
				"exits": func(ts *testscript.TestScript, _ bool, args []string) {
					want, err := strconv.Atoi(args[0])
					ts.Check(err)
					run(ts, want, args[1:])
				},
				"refused": func(ts *testscript.TestScript, _ bool, args []string) {
					run(ts, 125, args[1:])
					pattern := fmt.Sprintf(`\Asandbox: .*(%s).*\n\z`, args[0])
					if !regexp.MustCompile(pattern).MatchString(ts.ReadFile("stderr")) || ts.ReadFile("stdout") != "" {
						ts.Fatalf("want no stdout, and stderr that matches %s", pattern)
					}
				},
			},
		})
	})
}
