package httpapi

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	eventStreamType = "text/event-stream"
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 15 * time.Second
	// tokenRecheck is how long a stream may keep sending after its token was revoked.
	tokenRecheck = time.Second
	// feedRecheck is how long a quiet feed may stay open after that. Its end is what signs a console out.
	feedRecheck = 2 * tokenRecheck
)

type event struct {
	name string
	data any
}

// stream sends server-sent events. Its context ends when the client has gone, has stalled or has lost its token.
type stream struct {
	ctx    context.Context
	cancel context.CancelFunc
	server *Server
	client *client

	mu      sync.Mutex
	checked time.Time
}

func (c *client) wantsStream() bool {
	return strings.Contains(strings.ToLower(c.r.Header.Get("Accept")), eventStreamType)
}

// openStream answers with 200. The caller must close the stream.
func (s *Server) openStream(c *client) *stream {
	st := &stream{server: s, client: c, checked: time.Now()}
	st.ctx, st.cancel = context.WithCancel(c.r.Context())
	c.w.Header().Set("Content-Type", eventStreamType)
	c.w.Header().Set("X-Accel-Buffering", "no")
	st.write("")
	go st.repeat(heartbeat, ":\n\n")
	return st
}

// repeat writes text at intervals until the stream ends. Even an empty write checks the token.
func (st *stream) repeat(interval time.Duration, text string) {
	for {
		select {
		case <-st.ctx.Done():
			return
		case <-time.After(interval):
			st.write("%s", text)
		}
	}
}

// openFeed opens a stream that has no end of its own, and so ends when the server drains.
func (s *Server) openFeed(c *client) *stream {
	st := s.openStream(c)
	stop := context.AfterFunc(s.draining, st.cancel)
	context.AfterFunc(st.ctx, func() { stop() })
	go st.repeat(feedRecheck, "")
	return st
}

func (st *stream) send(e event) {
	data, _ := json.Marshal(e.data) // the API's types always encode
	st.write("event: %s\ndata: %s\n\n", e.name, data)
}

func (st *stream) fail(err error) { st.send(event{"error", st.server.refusal(err)}) }

func (st *stream) write(format string, args ...any) {
	st.mu.Lock()
	defer st.mu.Unlock()
	err := st.ctx.Err()
	if err == nil && time.Since(st.checked) > tokenRecheck {
		err = st.client.Verify(st.ctx)
		st.checked = time.Now()
	}
	if err == nil {
		_, err = fmt.Fprintf(st.client.w, format, args...)
	}
	if err != nil || http.NewResponseController(st.client.w).Flush() != nil {
		st.cancel()
	}
}

// close returns once nothing more is written.
func (st *stream) close() {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.cancel()
}
