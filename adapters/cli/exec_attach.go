package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"slices"
	"sync/atomic"
	"time"

	"github.com/muesli/cancelreader"
	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"sandbox/core"
)

const (
	// maxInterrupts is the Ctrl-C at which the box is stopped. Test runners give the first two a meaning.
	maxInterrupts = 3
	// stopGrace is how long a command has to end after SIGTERM or SIGHUP.
	stopGrace = 10 * time.Second
)

// resetScreen undoes what a program may have left set: colours and concealed text, another character set, a hidden cursor,
// no wrapping, the other screen, and reports of the mouse, the focus and pastes.
const resetScreen = "\x1b[0m\x1b(B\x1b[?25h\x1b[?7h\x1b[?1047l\x1b[?1l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l\x1b[?2004l"

// runAttached runs a call as a shell runs a program, with this process's stdin and signals. If all its streams are a
// terminal, the program may get a terminal in the box, which is sent what is typed.
func runAttached(c *cli.Context, service core.Service, call core.Call, streams streams, mayUseTerminal bool) (core.Result, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(c.Context))
	defer cancel()
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, slices.Collect(maps.Keys(signalNames))...)
	defer signal.Stop(signals)
	if c.Err() != nil {
		cancel()
	}
	var running atomic.Pointer[core.Process]
	go relaySignals(ctx, signals, &running, cancel)

	stdin := int(os.Stdin.Fd())
	if call.Input = streams.stdin; term.IsTerminal(stdin) {
		// A read that outlived the command would take the answer to a later question.
		keyboard, err := cancelreader.NewReader(os.Stdin)
		if err != nil {
			return core.Result{}, fmt.Errorf("can't read the terminal: %w", err)
		}
		defer keyboard.Cancel()
		call.Input = keyboard
	}
	if mayUseTerminal && ownsTerminal() {
		call.Terminal = new(windowSize())
	}
	var modes *term.State
	// An approval is asked for before this, while the terminal is as the shell left it.
	call.Attach = func(process core.Process) {
		if call.Terminal != nil {
			modes, _ = term.MakeRaw(stdin) // if the terminal is gone, SIGHUP follows
			process.Resize(windowSize())
		}
		running.Store(&process)
	}
	defer func() {
		if modes != nil {
			_, _ = io.WriteString(os.Stdout, resetScreen)
			_ = term.Restore(stdin, modes)
		}
	}()
	return service.Run(ctx, call)
}

// relaySignals passes signals to the program. Before it has started, and if it won't end, they cancel the call.
func relaySignals(ctx context.Context, signals <-chan os.Signal, running *atomic.Pointer[core.Process], cancel func()) {
	for interrupts := 0; ; {
		var name string
		select {
		case <-ctx.Done():
			return
		case received := <-signals:
			name = signalNames[received]
		}
		process := running.Load()
		if name == "SIGINT" {
			interrupts++
		}
		if name == "SIGTERM" || name == "SIGHUP" {
			time.AfterFunc(stopGrace, cancel)
		}
		switch {
		case name == "SIGWINCH" && process == nil:
		case name == "SIGWINCH":
			(*process).Resize(windowSize())
		case process == nil || interrupts == maxInterrupts:
			cancel()
		default:
			(*process).Signal(name)
		}
	}
}

// windowSize is zero where it is unknown, as a terminal's own is.
func windowSize() core.WindowSize {
	columns, rows, _ := term.GetSize(int(os.Stdout.Fd()))
	return core.WindowSize{Rows: uint16(rows), Columns: uint16(columns)}
}
