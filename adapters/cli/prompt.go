package cli

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"sandbox/core"
)

// lateAnswer is how long a prompt that has ended waits for a line that was typed already, so that a no always counts.
const lateAnswer = 300 * time.Millisecond

// promptAtTerminal asks on the terminal itself, since stdin and stdout are the program's. With no terminal it asks nobody.
func promptAtTerminal(approver core.Approver) core.Prompter {
	return func(ctx context.Context, approval core.Approval) (approve, answered bool) {
		keyboard := "/dev/tty"
		if runtime.GOOS == "windows" {
			keyboard = "CONIN$"
		}
		terminal, err := os.OpenFile(keyboard, os.O_RDWR, 0)
		if err != nil {
			return false, false
		}
		defer terminal.Close()
		screen := terminal
		if runtime.GOOS == "windows" {
			screen = os.Stderr
		}
		// Nobody may approve what they were not shown.
		if _, err := fmt.Fprintf(screen, "%s%s [y/N] ", approval.Describe(), approval.Question()); err != nil {
			return false, false
		}

		answers := make(chan string, 1)
		go func() {
			answer, _ := bufio.NewReader(terminal).ReadString('\n') // the end of input is a no
			answers <- strings.ToLower(strings.TrimSpace(answer))
		}()
		select {
		case answer := <-answers:
			return answer == "y" || answer == "yes", true
		case <-ctx.Done():
		}
		select {
		case answer := <-answers:
			return false, answer != "y" && answer != "yes"
		case <-time.After(lateAnswer):
		}
		fmt.Fprintln(screen)
		if now, err := approver.Approval(context.WithoutCancel(ctx), approval.ID); err == nil && now.DecidedBy != "" {
			Say(screen, now.LastChange.Reason)
		}
		return false, false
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
	call.Prompt = promptAtTerminal(p)
	return p.Service.Run(ctx, call)
}
