package mcp

import (
	"context"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"sandbox/core/runs"
)

// arrivals keeps tool calls in the order in which they were read, until each has its place in the core's queue. The SDK
// starts a goroutine for each, and those can overtake each other.
type arrivals struct {
	mu   sync.Mutex
	last chan struct{}
	// A handler knows its request's Extra, and a response its id.
	byExtra map[*sdk.RequestExtra]*arrival
	byID    map[jsonrpc.ID]*arrival
}

type arrival struct {
	extra *sdk.RequestExtra
	// turn is closed once all earlier calls are queued, and pass lets the next call follow.
	turn <-chan struct{}
	pass func()
}

func newArrivals() *arrivals {
	first := make(chan struct{})
	close(first)
	return &arrivals{last: first, byExtra: map[*sdk.RequestExtra]*arrival{}, byID: map[jsonrpc.ID]*arrival{}}
}

func (a *arrivals) add(request *jsonrpc.Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byID[request.ID] != nil {
		return // the SDK refuses an id that is in use
	}
	turn, next := a.last, make(chan struct{})
	call := &arrival{extra: &sdk.RequestExtra{}, turn: turn, pass: sync.OnceFunc(func() {
		go func() {
			<-turn
			close(next)
		}()
	})}
	a.last, a.byID[request.ID], a.byExtra[call.extra], request.Extra = next, call, call, call.extra
}

func (a *arrivals) answered(id jsonrpc.ID) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if call := a.byID[id]; call != nil {
		call.pass()
		delete(a.byID, id)
		delete(a.byExtra, call.extra)
	}
}

// enter waits for a call's turn if the tool is ordered, and otherwise steps aside.
func (a *arrivals) enter(ctx context.Context, request *sdk.CallToolRequest, ordered bool) (_ context.Context, leave func()) {
	a.mu.Lock()
	call := a.byExtra[request.Extra]
	a.mu.Unlock()
	switch {
	case call == nil:
		return ctx, func() {}
	case !ordered:
		call.pass()
	default:
		select {
		case <-call.turn:
		case <-ctx.Done():
		}
	}
	return runs.WhenQueued(ctx, call.pass), call.pass
}

// orderedTransport notes the arrival of each tool call.
type orderedTransport struct {
	sdk.Transport
	arrivals *arrivals
}

func (t orderedTransport) Connect(ctx context.Context) (sdk.Connection, error) {
	conn, err := t.Transport.Connect(ctx)
	return orderedConn{conn, t.arrivals}, err
}

type orderedConn struct {
	sdk.Connection
	arrivals *arrivals
}

func (c orderedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && request.Method == "tools/call" {
		c.arrivals.add(request)
	}
	return message, err
}

func (c orderedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		c.arrivals.answered(response.ID)
	}
	return c.Connection.Write(ctx, message)
}
