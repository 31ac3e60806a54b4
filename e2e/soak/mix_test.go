package soak

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"sandbox/e2e/rig"
)

const config = "[limits]\nmemory = '200MiB'\ndisk = '8MiB'\nprocesses = 32\n"

// trial is a request that prints its own mark first, and the status that is right for it.
type trial struct {
	rig.Request
	session string
	status  string
	// abandon has the client leave mid-run.
	abandon bool
	// ballast is sent as one more file.
	ballast string
}

// kinds makes each kind of trial, with its percentage of the mix. Every runaway stops by itself.
var kinds = []struct {
	percent int
	make    func(mark string) trial
}{
	{30, func(m string) trial { return trial{Request: rig.Bash("echo " + m), status: "ok"} }},
	{20, func(m string) trial {
		return trial{Request: rig.Python("print(input(), " + rig.IsForked + ", sep='\\nforked: ')").Reading(m), status: "ok"}
	}},
	{5, func(m string) trial { return trial{Request: rig.JavaScript(`console.log("` + m + `")`), status: "ok"} }},
	{10, func(m string) trial {
		return trial{Request: rig.Bash("cat in | tee out").With(rig.File{Path: "in", Content: m + "\n"}), status: "ok"}
	}},
	{10, func(m string) trial {
		return trial{Request: rig.Python(fmt.Sprintf("open('last', 'w').write(%q)\nprint(open('last').read())", m)), session: m[len(m)-1:], status: "ok"}
	}},
	{5, func(m string) trial { return trial{Request: rig.Python("print('" + m + "')\n1/0"), status: "error"} }},
	{5, func(m string) trial { return trial{Request: rig.Bash("sleep 20 & echo " + m), status: "ok"} }},
	{3, func(m string) trial {
		return trial{Request: rig.Bash("echo " + m + "; head -c 4M /dev/zero | tr '\\0' x"), status: "ok"}
	}},
	{3, func(m string) trial {
		return trial{Request: rig.Bash("echo " + m + "; sleep 20").Within(0.1), status: "timeout"}
	}},
	{3, func(m string) trial {
		return trial{Request: rig.Bash("echo " + m + "; sleep 20"), abandon: true, status: "cancelled"}
	}},
	{3, func(m string) trial {
		return trial{Request: rig.Bash("echo " + m + "; head -c 32M /dev/zero >/tmp/f"), status: "error"}
	}},
	{2, func(m string) trial {
		return trial{Request: rig.Python("import threading, time\nprint('" + m + "')\nfor _ in range(200): threading.Thread(target=time.sleep, args=[20], daemon=True).start()"), status: "error"}
	}},
	{1, func(m string) trial {
		return trial{Request: rig.Python("import time\nprint('" + m + "')\nheld = b'x' * (400 << 20)\ntime.sleep(20)"), status: "out_of_memory"}
	}},
}

func pick(random *rand.Rand, mark string) trial {
	for n, i := random.IntN(100), 0; ; i++ {
		if n -= kinds[i].percent; n < 0 {
			return kinds[i].make(mark)
		}
	}
}

func (t trial) arguments() map[string]any {
	arguments := map[string]any{"language": t.Language, "code": t.Code}
	if t.Stdin != "" {
		arguments["stdin"] = t.Stdin
	}
	if t.Timeout > 0 {
		arguments["timeout"] = t.Timeout
	}
	if t.Files != nil {
		arguments["files"] = t.Files
	}
	if t.session != "" {
		arguments["session"] = t.session
	}
	if t.ballast != "" {
		arguments["files"] = append([]rig.File{{Path: "ballast", Content: t.ballast}}, t.Files...)
	}
	return arguments
}

// check says what is wrong with a result, if anything is. A run may be stopped before it has printed.
func (t trial) check(mark string, result rig.Result) string {
	first, _, _ := strings.Cut(result.Stdout, "\n")
	stoppedEarly := result.Stdout == "" && (result.Status == "timeout" || result.Status == "cancelled")
	if result.Status != t.status || (first != mark && !stoppedEarly) {
		return fmt.Sprintf("%q gave %s (%s) with %.80q and %.300q", t.Code, result.Status, result.Message, result.Stdout, result.Stderr)
	}
	for _, file := range result.Files {
		if strings.TrimSpace(file.Content) != mark {
			return fmt.Sprintf("%q gave the file %.80q", t.Code, file.Content)
		}
	}
	return ""
}
