package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// askAtTerminal asks on the terminal itself, since stdin and stdout are the program's. With no terminal it asks nobody.
func askAtTerminal(approver core.Approver) core.Asker {
	return func(ctx context.Context, approval core.Approval, _ bool) time.Duration {
		keyboard := "/dev/tty"
		if runtime.GOOS == "windows" {
			keyboard = "CONIN$"
		}
		terminal, err := os.OpenFile(keyboard, os.O_RDWR, 0)
		if err != nil {
			return 0
		}
		defer terminal.Close()
		screen := terminal
		if runtime.GOOS == "windows" {
			screen = os.Stderr
		}
		// Nobody may approve what they were not shown.
		if _, err := fmt.Fprintf(screen, "%sRun it? [y/N] ", approval.Describe()); err != nil {
			return 0
		}

		answers := make(chan string, 1)
		go func() {
			answer, _ := bufio.NewReader(terminal).ReadString('\n') // no answer is a no
			answers <- strings.ToLower(strings.TrimSpace(answer))
		}()
		select {
		case answer := <-answers:
			if err := approver.Decide(ctx, approval.ID, slices.Contains([]string{"y", "yes"}, answer), approval.Caller); err != nil {
				Say(screen, err.Error())
			}
		case <-ctx.Done():
		}
		return 0
	}
}

// Prompting has runs that need an approval ask for it at the terminal.
func Prompting(connect Connect) Connect {
	return func(c *cli.Context) (core.Service, error) {
		service, err := connect(c)
		return prompting{service}, err
	}
}

type prompting struct{ core.Service }

func (p prompting) Run(ctx context.Context, call core.Call) (core.Result, error) {
	call.Ask = askAtTerminal(p)
	return p.Service.Run(ctx, call)
}
