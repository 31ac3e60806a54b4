package mcp

import (
	"context"
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core"
)

const (
	progressInterval = time.Second
	// progressSize bounds the output in a notification.
	progressSize = 2 * core.KiB
)

// progress tells a client what a long run has printed so far. A short run costs it one timer.
type progress struct {
	// writing is apart from sending, so that a client that is slow to read does not hold up the program.
	writing sync.Mutex
	output  *core.Capture
	// preparing says what the call is waiting for, if it has not started.
	preparing string

	sending sync.Mutex
	// timer is nil once the run has ended.
	timer *time.Timer
}

// reportProgress watches the call's output, if the client asked for progress. Nothing is sent once stop has returned.
func reportProgress(ctx context.Context, request *sdk.CallToolRequest, call *core.Call) (stop func()) {
	token := request.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	p, start := &progress{output: core.NewCapture(progressSize)}, time.Now()
	call.Stdout, call.Stderr, call.Preparing = p, p, p.setPreparing
	p.sending.Lock()
	defer p.sending.Unlock()
	p.timer = time.AfterFunc(progressInterval, func() {
		p.sending.Lock()
		defer p.sending.Unlock()
		if p.timer == nil {
			return
		}
		seconds := time.Since(start).Truncate(time.Second).Seconds()
		params := &sdk.ProgressNotificationParams{ProgressToken: token, Progress: seconds, Message: p.message(seconds)}
		if request.Session.NotifyProgress(ctx, params) == nil {
			p.timer.Reset(progressInterval)
		}
	})
	return p.stop
}

func (p *progress) Write(data []byte) (int, error) {
	p.writing.Lock()
	defer p.writing.Unlock()
	return p.output.Write(data)
}

func (p *progress) setPreparing(status string) {
	p.writing.Lock()
	defer p.writing.Unlock()
	p.preparing = status
}

func (p *progress) message(seconds float64) string {
	p.writing.Lock()
	defer p.writing.Unlock()
	if p.preparing != "" {
		return "Getting ready: " + p.preparing + "."
	}
	if output := p.output.String(); output != "" {
		return output
	}
	return fmt.Sprintf("No output after %g s.", seconds)
}

func (p *progress) stop() {
	p.sending.Lock()
	defer p.sending.Unlock()
	p.timer.Stop()
	p.timer = nil
}
