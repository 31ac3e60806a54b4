package docker

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http/httptrace"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/events"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/pkg/stdcopy"

	"sandbox/core"
	"sandbox/core/guest/link"
)

const (
	// eventsTimeout bounds the wait for the daemon to report why a container ended.
	eventsTimeout = 5 * time.Second
	// flushGrace is a short wait for the flush, because net/http reports a request as written just before it flushes it.
	flushGrace = 2 * time.Millisecond
)

// box is a running container, whose stdin and stdout are the guest's.
type box struct {
	*io.PipeReader
	conn      net.Conn
	daemon    *daemon
	id        string
	variables map[string]string
	// ended is true once the guest's output has ended.
	ended   atomic.Bool
	closing sync.Once
}

// start takes a container that was just created, and returns once its guest answers or it is removed.
func start(ctx context.Context, d *daemon, id string, variables map[string]string) (*box, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := d.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		d.remove(ctx, id)
		return nil, err
	}
	output, demultiplexed := io.Pipe()
	b := &box{PipeReader: output, conn: stream.Conn, daemon: d, id: id, variables: variables}
	stderrText := make(chan string, 1)
	go func() {
		stderr := core.NewCapture(core.KiB)
		_, err := stdcopy.StdCopy(demultiplexed, stderr, stream.Reader)
		b.ended.Store(true)
		stderrText <- strings.TrimSpace(stderr.String())
		demultiplexed.CloseWithError(err)
	}()

	if err = d.ContainerStart(ctx, id, container.StartOptions{}); err == nil {
		stop := context.AfterFunc(ctx, b.disconnect)
		err = link.AwaitHello(b)
		stop()
	}
	if err == nil {
		return b, nil
	}
	b.disconnect()
	d.remove(ctx, id)
	if text := <-stderrText; text != "" {
		return nil, errors.New(text)
	}
	return nil, errors.Join(ctx.Err(), err)
}

func (b *box) Write(p []byte) (int, error) { return b.conn.Write(p) }

// Root implements [core.Box].
func (*box) Root() string { return boxRoot }

// Variables implements [core.Box] with the image's own, which its toolchain may need.
func (b *box) Variables() map[string]string { return b.variables }

// Meter implements [core.Box]. The daemon enforces every limit. The guest reports a breach, unless the breach killed it.
func (b *box) Meter(func()) func() core.Usage {
	return func() core.Usage { return core.Usage{OutOfMemory: b.ended.Load() && b.ranOutOfMemory()} }
}

// ranOutOfMemory reads the daemon's recent events, which outlast the container.
func (b *box) ranOutOfMemory() bool {
	ctx, cancel := context.WithTimeout(context.Background(), eventsTimeout)
	defer cancel()
	happened, failed := b.daemon.Events(ctx, events.ListOptions{Since: "1", Filters: filters.NewArgs(filters.Arg("container", b.id))})
	for {
		select {
		case event := <-happened:
			switch {
			case event.Action == events.ActionOOM:
				return true
			case event.Action == events.ActionDestroy, b.daemon.isPodman && event.Action == events.ActionKill:
				return false
			case b.daemon.isPodman && event.Action == events.ActionDie:
				// Podman has no event for it. A SIGKILL that Podman did not send is nearly always the kernel's.
				return event.Actor.Attributes["exitCode"] == "137"
			}
		case <-failed:
			return false
		}
	}
}

// Close implements [core.Box]. Disconnecting ends a healthy guest, and the kill ends any other. The daemon
// removes the container whether or not anybody waits, so Close waits only until the request has been sent.
func (b *box) Close() error {
	b.closing.Do(func() {
		b.disconnect()
		sent := make(chan struct{})
		markSent := sync.OnceFunc(func() { close(sent) })
		go func() {
			defer markSent()
			trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { time.AfterFunc(flushGrace, markSent) }}
			ctx, cancel := detachedContext(httptrace.WithClientTrace(context.Background(), trace))
			defer cancel()
			_ = b.daemon.ContainerKill(ctx, b.id, "KILL") // it fails for a container that has ended
		}()
		<-sent
	})
	return nil
}

func (b *box) disconnect() {
	_ = b.conn.Close()
	_ = b.PipeReader.Close()
}
