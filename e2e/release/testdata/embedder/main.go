// Command embedder uses core/system as an awkward host program would, and fails if either disturbs the other.
// Its argument is the folder that has the guest and the plugins.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"regexp"
	"runtime"
	"runtime/debug"
	"sync"

	"sandbox/core"
	"sandbox/core/system"
)

// Go never ends the main thread, so the work is kept off it.
func init() { runtime.LockOSThread() }

func main() {
	before := processState()
	sys, err := system.Open(system.Options{InstallDir: os.Args[1], KeepWarm: true})
	if err != nil {
		log.Fatal(err)
	}
	var first string
	for _, code := range []string{"x = 41", "x += 1", "print(x)"} {
		onDoomedThreads(1, func() {
			result, err := sys.Service().Run(context.Background(), core.Call{Request: core.Request{Language: "python", Code: code, Session: "s"}})
			if err != nil || result.Status != core.StatusOK {
				log.Fatalf("%s: %v %+v", code, err, result)
			}
			fmt.Print(result.Stdout)
		})
		// This ends every thread that the runtime has to spare.
		onDoomedThreads(200, func() {})
		if first == "" {
			first = plugins()
		}
		if now := plugins(); now == "" || now != first {
			log.Fatalf("the plugin processes were %q, and are now %q", first, now)
		}
	}
	if after := processState(); after != before {
		log.Fatalf("the process changed from\n%s\nto\n%s", before, after)
	}
	sys.Close()
}

// onDoomedThreads calls do on n threads at once, each of which then exits.
func onDoomedThreads(n int, do func()) {
	var locked, done sync.WaitGroup
	locked.Add(n)
	for range n {
		done.Go(func() {
			runtime.LockOSThread()
			locked.Done()
			locked.Wait()
			do()
		})
	}
	done.Wait()
}

// plugins lists the ids of this process's Python plugins.
func plugins() (ids string) {
	child := regexp.MustCompile(fmt.Sprintf(`^(\d+) \(sandbox-plugin-\) [^Z] %d `, os.Getpid()))
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		command, _ := os.ReadFile("/proc/" + entry.Name() + "/cmdline")
		if match := child.FindSubmatch(stat); match != nil && regexp.MustCompile("python\x00$").Match(command) {
			ids += string(match[1]) + " "
		}
	}
	return ids
}

func processState() string {
	gcPercent := debug.SetGCPercent(100)
	debug.SetGCPercent(gcPercent)
	status, _ := os.ReadFile("/proc/self/status")
	limits, _ := os.ReadFile("/proc/self/limits")
	dir, _ := os.Getwd()
	return fmt.Sprintf("%v %v %v %q %q %q %p %p %v\n%s", gcPercent, debug.SetMemoryLimit(-1), runtime.GOMAXPROCS(0), os.Environ(), dir,
		regexp.MustCompile(`(?m)^(Umask|SigIgn|SigCgt|NoNewPrivs|Seccomp):.*`).FindAll(status, -1), slog.Default(), log.Writer(), log.Flags(), limits)
}
