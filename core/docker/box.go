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
	// inquestTimeout bounds the wait for the engine's word on why a container ended.
	inquestTimeout = 5 * time.Second
	// flushGrace follows a request that net/http calls written, which it does just before it flushes it.
	flushGrace = 2 * time.Millisecond
)

// box is a running container, whose stdin and stdout are the guest's.
type box struct {
	*io.PipeReader
	conn      net.Conn
	engine    *engine
	id        string
	variables map[string]string
	// ended holds once the guest's output has.
	ended   atomic.Bool
	closing sync.Once
}

// start takes a container that was just created, and returns once its guest answers or it is removed.
func start(ctx context.Context, e *engine, id string, variables map[string]string) (*box, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	stream, err := e.ContainerAttach(ctx, id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		e.remove(ctx, id)
		return nil, err
	}
	output, demultiplexed := io.Pipe()
	b := &box{PipeReader: output, conn: stream.Conn, engine: e, id: id, variables: variables}
	complaint := make(chan string, 1)
	go func() {
		stderr := core.NewCapture(core.KiB)
		_, err := stdcopy.StdCopy(demultiplexed, stderr, stream.Reader)
		b.ended.Store(true)
		complaint <- strings.TrimSpace(stderr.String())
		demultiplexed.CloseWithError(err)
	}()

	if err = e.ContainerStart(ctx, id, container.StartOptions{}); err == nil {
		stop := context.AfterFunc(ctx, b.hangUp)
		err = link.AwaitHello(b)
		stop()
	}
	if err == nil {
		return b, nil
	}
	b.hangUp()
	e.remove(ctx, id)
	if text := <-complaint; text != "" {
		return nil, errors.New(text)
	}
	return nil, errors.Join(ctx.Err(), err)
}

func (b *box) Write(p []byte) (int, error) { return b.conn.Write(p) }

// Root implements [core.Box].
func (*box) Root() string { return boxRoot }

// Variables implements [core.Box] with the image's own, which its toolchain may need.
func (b *box) Variables() map[string]string { return b.variables }

// Meter implements [core.Box]. The engine holds every limit, and the guest reports on them unless it was lost to one.
func (b *box) Meter(func()) func() core.Usage {
	return func() core.Usage { return core.Usage{OutOfMemory: b.ended.Load() && b.ranOutOfMemory()} }
}

// ranOutOfMemory reads the engine's recent events, which outlast the container.
func (b *box) ranOutOfMemory() bool {
	ctx, cancel := context.WithTimeout(context.Background(), inquestTimeout)
	defer cancel()
	happened, failed := b.engine.Events(ctx, events.ListOptions{Since: "1", Filters: filters.NewArgs(filters.Arg("container", b.id))})
	for {
		select {
		case event := <-happened:
			if event.Action == events.ActionOOM || event.Action == events.ActionDestroy {
				return event.Action == events.ActionOOM
			}
		case <-failed:
			return false
		}
	}
}

// Close implements [core.Box]. Hanging up ends a sound guest, and the kill any other. The engine does both and
// removes the container whether or not anybody waits, so Close waits only until the order has left.
func (b *box) Close() error {
	b.closing.Do(func() {
		b.hangUp()
		sent := make(chan struct{})
		markSent := sync.OnceFunc(func() { close(sent) })
		go func() {
			defer markSent()
			trace := &httptrace.ClientTrace{WroteRequest: func(httptrace.WroteRequestInfo) { time.AfterFunc(flushGrace, markSent) }}
			ctx, cancel := lasting(httptrace.WithClientTrace(context.Background(), trace))
			defer cancel()
			_ = b.engine.ContainerKill(ctx, b.id, "KILL") // it fails for a container that has ended
		}()
		<-sent
	})
	return nil
}

func (b *box) hangUp() {
	_ = b.conn.Close()
	_ = b.PipeReader.Close()
}
