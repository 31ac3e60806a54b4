package notebook

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"sandbox/e2e/rig"
)

// signs has a pattern for each hint. A failure must get the ones that it names, and no other.
var signs = map[string]string{
	"file": `is not in the box\.|was not found, but`, "program": `has no program`, "network": `no network`, "package": `is not installed`,
	"stdin": `end of its input`, "memory": `more memory`, "processes": `processes and threads`, "disk": `It filled`,
	"mount": `Mounts are read-only`, "read-only": `can be written to`, "closed": `is closed`,
}

type failure struct {
	request rig.Request
	hints   []string
}

func fails(request rig.Request, hints ...string) failure { return failure{request, hints} }

func (s server) checkHints(t *testing.T, session string, failures []failure) {
	t.Helper()
	for _, f := range failures {
		r := s.try(t, session, f.request.Within(3*rig.Patience.Seconds()))
		assert.Contains(t, []string{"error", "compile_error"}, r.Status, "%s\n%s", f.request.Code, r.text)
		var got []string
		for hint, sign := range signs {
			if regexp.MustCompile(sign).MatchString(r.Message) {
				got = append(got, hint)
			}
		}
		assert.ElementsMatch(t, f.hints, got, "%s\n%s", f.request.Code, r.text)
	}
}

func TestAHintNamesTheRightCause(t *testing.T) {
	py, js, sh := rig.Python, rig.JavaScript, rig.Bash
	failures := []failure{
		fails(py(`open("sales.csv")`), "file"),
		fails(py(`open("no space left on device ENOTFOUND EAGAIN.csv")`), "file"),
		fails(py(`import subprocess; subprocess.run(["absent-tool"])`), "program"),
		fails(py(`import socket; socket.getaddrinfo("absent.invalid", 80)`), "network"),
		fails(py(`import socket; socket.getaddrinfo("localhost", "absent-service")`)),
		fails(py(`import absent`), "package"),
		fails(py(`import json.absent`)),
		fails(py(`input()`), "stdin"),
		fails(py(`import pickle; pickle.loads(b"")`)),
		fails(py(`bytearray(1 << 60)`), "memory"),
		fails(py("class InMemoryError(Exception): pass\nraise InMemoryError(1)")),
		fails(py(`import os; r, w = os.pipe(); os.set_blocking(r, False); os.read(r, 1)`)),
		fails(py(`raise ValueError("upload: file too large")`)),
		fails(py(`raise ValueError("File too " + "large")`)),
		fails(py(`{}["ENOTFOUND"]  # [Errno 101] Network is unreachable`)),
		fails(py(`open("/etc/report.csv", "w")`), "read-only"),
		fails(py(`import os; open("/tmp/own", "a"); os.chmod("/tmp/own", 0); open("/tmp/own")`)),

		fails(js(`require("fs").readFileSync("sales.csv")`), "file"),
		fails(js(`require("./helper")`), "file"),
		fails(js(`require("absent")`), "package"),
		fails(js(`require("child_process").execFileSync("absent-tool")`), "program"),
		fails(js(`await require("dns").promises.lookup("absent.invalid")`), "network"),
		fails(js(`new ArrayBuffer(2 ** 52)`), "memory"),
		fails(js(`const codes = ["ENOSPC", "ENOTFOUND", "getaddrinfo EAI_AGAIN", "spawn x EAGAIN"]; codes.x.y`)),
		fails(rig.TypeScript(`import { readFileSync } from "fs"; const text: string = readFileSync("sales.csv", "utf8")`), "file"),

		fails(sh(`cat sales.csv`), "file"),
		fails(sh(`head sales.csv`), "file"),
		fails(sh(`python3 -c 'open("sales.csv")'`), "file"),
		fails(sh(`cat "Network is unreachable"`), "file"),
		fails(sh(`absent-tool`), "program"),
		fails(sh(`echo "save: x: No space left on device" >&2; false`)),
		fails(sh(`echo >/etc/report.csv`), "read-only"),
	}
	eachBackend(t, func(t *testing.T, s server) {
		oneOffAndInSession(t, func(t *testing.T, session string) {
			if s.Target.Backend == "docker" && session == "" { // the first of each language, because each takes a container
				s.checkHints(t, session, slices.CompactFunc(slices.Clone(failures), func(a, b failure) bool { return a.request.Language == b.request.Language }))
				return
			}
			s.checkHints(t, session, failures)
		})
	})
}

func TestAMissingFileSaysWhatIsThere(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		share := s.Work + "/share"
		s.Write(t, share+"/q1.csv", "")
		s.Write(t, share+"/.env", "")
		s.Configure(t, fmt.Sprintf("shares = [%q]", share))
		oneOffAndInSession(t, func(t *testing.T, session string) {
			message := func(code string, mounts ...rig.Mount) string {
				request := rig.Python(code).With(rig.File{Path: "in/Orders.csv"})
				request.Mounts = mounts
				return s.try(t, session, request).Message
			}
			missing := message(`open("made.txt", "w"); open("sales.csv")`)
			assert.Contains(t, missing, `"sales.csv" is not in the box. The working folder has "made.txt", "in/Orders.csv". Send a file as "files"`)
			assert.Contains(t, missing, fmt.Sprintf(`"mounts": [{"from": FOLDER}]. The user shares %q.`, share))
			assert.Contains(t, message(`open("/mnt/data/orders.csv")`), `the box has "/sandbox/work/in/Orders.csv"`)
			assert.Contains(t, message(`open("out/a.csv", "w")`), "make its folder first")
			assert.Contains(t, message(`import os; os.chdir("out")`), "make it first")
			assert.Contains(t, message(`open("/content/a.csv", "w")`), "use a relative path")
			assert.Contains(t, message(`open("/data/q2.csv")`, rig.Mount{From: share, Path: "/data"}), `The mounts have "/data/q1.csv".`)
		})
		assert.Contains(t, s.CLI(t, "run", "-l", "bash", "-c", "cat sales.csv").Stderr, "no files besides the code. Copy a file in with --file")
	})
}

func TestOnlyAReadOnlyMountIsCalledReadOnly(t *testing.T) {
	eachBackend(t, func(t *testing.T, s server) {
		project := s.Work + "/project"
		require.NoError(t, os.Chmod(s.Write(t, project+"/tool", ""), 0o644))
		s.Configure(t, fmt.Sprintf("writable_shares = [%q]", s.Work))
		// The box gets a work tree's git folder as a read-only mount that the request does not name.
		out := s.Exec(t, "", "bash", "-ec", "cd project; git init -q; git add .; git -c user.name=n -c user.email=n@example.com commit -qm m; git worktree add -q ../tree")
		require.Zero(t, out.ExitCode, out.Stderr)
		in := func(folder, mode, code string) rig.Request {
			return rig.Request{Language: "bash", Code: code, Workdir: folder, Mounts: []rig.Mount{{From: folder, Mode: mode}}}
		}
		s.checkHints(t, "s", []failure{
			fails(in(s.Work+"/tree", "edit", "echo >/etc/new"), "read-only"),
			fails(in(s.Work+"/tree", "edit", "cd /etc; echo >new"), "read-only"),
			fails(in(s.Work+"/tree", "edit", "chmod 400 tool; echo >tool")),
			fails(in(s.Work+"/tree", "edit", "echo >"+project+"/.git/new")),
		})
		s.checkHints(t, "r", []failure{
			fails(in(project, "read", "echo >new"), "mount"),
			fails(in(project, "read", "./tool")),
			fails(in(project, "read", "echo >/etc/new"), "read-only"),
		})
	})
}
