package app

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"sandbox/adapters/hook"
	"sandbox/cmd/internal/install"
	"sandbox/core/config"
)

// payloadWait is how long a bare `sandbox` waits for input before it prints its help.
const payloadWait = time.Second

// bareHookInput tells a bare `sandbox` that an old Claude Code started as its hook from one that a person typed.
// Such a client drops the hook's arguments, and would take the help's exit code for a pass.
func bareHookInput(args []string) (io.Reader, bool) {
	if len(args) > 0 {
		return nil, false
	}
	if info, err := os.Stdin.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
		return nil, false
	}
	// Claude Code sets this for every hook, so a payload that comes late is still blocked.
	if os.Getenv("CLAUDE_PROJECT_DIR") != "" {
		return os.Stdin, true
	}
	in, hasInput := bufio.NewReader(os.Stdin), make(chan bool, 1)
	go func() {
		_, err := in.Peek(1)
		hasInput <- err == nil
	}()
	select {
	case found := <-hasInput:
		return in, found
	case <-time.After(payloadWait):
		return nil, false
	}
}

// refuseOldClient records the call in the default home folder, since --home was dropped with the other arguments.
func refuseOldClient(ctx context.Context, in io.Reader) error {
	cause := fmt.Errorf("the hook was started without its arguments, as Claude Code before %s does: "+
		"upgrade Claude Code with `claude update` (for sandbox's own help, run `sandbox --help`)", install.MinClaudeCode)
	sys, err := openSystem(config.Overrides{})
	if err != nil {
		return errors.Join(cause, err)
	}
	return hook.Refuse(ctx, sys.Engine, in, cause)
}
