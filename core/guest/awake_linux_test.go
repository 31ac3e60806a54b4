package guest

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"

	"sandbox/core/guest/wire"
)

// oneThread does one thing at a time.
type oneThread struct{ sync.Mutex }

func (t *oneThread) OnThread(call func() error) error {
	t.Lock()
	defer t.Unlock()
	return call()
}

func TestSlowUseOfFilesDelaysNoSignal(t *testing.T) {
	a := &awake{thread: &oneThread{}}
	busy, answer := make(chan struct{}), make(chan error, 1)
	go func() {
		_ = a.asCode(func() error {
			close(busy)
			<-t.Context().Done()
			return nil
		})
	}()
	<-busy
	go func() {
		_ = a.add(&awakeProcess{}, func() (int, error) { return 0, a.thread.OnThread(func() error { return unix.ENOENT }) })
	}()
	time.Sleep(50 * time.Millisecond) // for the start to begin its wait
	go func() { answer <- a.control(wire.Request{Op: wire.OpSignal}) }()
	select {
	case err := <-answer:
		assert.ErrorIs(t, err, unix.ESRCH)
	case <-time.After(time.Minute):
		t.Fatal("the signal waited for the files")
	}
}
