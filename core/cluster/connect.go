package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"sandbox/core"
)

// Address says how to reach NATS.
type Address struct {
	// URL may list several servers with commas between, and hold a user and password or a token.
	URL string
	// These are files: a user's credentials, the authority that signed the server's certificate, and our own certificate.
	Credentials, CA, Certificate, Key string
}

// Connection is a link to NATS that reconnects by itself.
type Connection struct {
	nats *nats.Conn
	js   jetstream.JetStream
	// servers is the URL without its secrets.
	servers string
	// since is when the link last came up or went down, and lastErr the last error in making it.
	since   atomic.Pointer[time.Time]
	lastErr atomic.Pointer[error]
	// link ends when the link next goes down.
	link atomic.Pointer[context.Context]
}

// Connect fails only for a wrong address. While NATS is down or refuses us, each use says so.
func Connect(address Address, notice func(string)) (*Connection, error) {
	c := &Connection{servers: withoutSecrets(address.URL)}
	c.since.Store(new(time.Now()))
	cut := c.newLink()
	// The client tells how its first try went only later, and a first use must be able to say why it failed.
	firstTry, tried := context.WithTimeout(context.Background(), lostAfter)
	defer tried()
	onError := func(_ *nats.Conn, err error) {
		defer tried()
		if last := c.lastErr.Swap(&err); err != nil && (last == nil || *last == nil) {
			notice(fmt.Sprintf("no connection to NATS at %s (%v): trying again", c.servers, err))
		}
	}
	up := func(*nats.Conn) {
		defer tried()
		c.since.Store(new(time.Now()))
		if last := c.lastErr.Swap(nil); last != nil && *last != nil {
			notice("connected to NATS at " + c.servers)
		}
	}
	options := []nats.Option{
		nats.Name("sandbox"), nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(250 * time.Millisecond), nats.ReconnectJitter(100*time.Millisecond, 100*time.Millisecond),
		// A message that waited for the link would arrive after its caller was told that NATS is down.
		nats.ReconnectBufSize(-1), nats.PingInterval(3 * time.Second), nats.Timeout(lostAfter),
		nats.ConnectHandler(up), nats.ReconnectHandler(up), nats.ReconnectErrHandler(onError),
		nats.DisconnectErrHandler(func(conn *nats.Conn, err error) {
			c.since.Store(new(time.Now()))
			onError(conn, err)
			defer cut()
			cut = c.newLink()
		}),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { notice("NATS: " + err.Error()) }),
	}
	if address.Credentials != "" {
		options = append(options, nats.UserCredentials(address.Credentials))
	}
	if address.CA != "" {
		options = append(options, nats.RootCAs(address.CA))
	}
	if address.Certificate != "" || address.Key != "" {
		options = append(options, nats.ClientCert(address.Certificate, address.Key))
	}
	var err error
	if c.nats, err = nats.Connect(address.URL, options...); err == nil {
		c.js, err = jetstream.New(c.nats)
	}
	if _, quotesURL := errors.AsType[*url.Error](err); quotesURL {
		err = errors.New("it is not a URL")
	}
	if err != nil {
		return nil, fmt.Errorf("can't use the address of NATS (%w): give one such as nats://10.0.0.5:4222, and files that can be read", err)
	}
	<-firstTry.Done()
	return c, nil
}

func (c *Connection) newLink() (cut context.CancelFunc) {
	link, cut := context.WithCancel(context.Background())
	c.link.Store(&link)
	return cut
}

// within bounds a wait for an answer. It also ends the wait when the link goes down, because the answer is then lost.
func (c *Connection) within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	forget := context.AfterFunc(*c.link.Load(), cancel)
	return ctx, func() { forget(); cancel() }
}

func withoutSecrets(urls string) string {
	servers := strings.Split(urls, ",")
	for i, server := range servers {
		servers[i] = strings.TrimSpace(server[strings.LastIndex(server, "@")+1:])
	}
	return strings.Join(servers, ", ")
}

// Close sends what is left to send.
func (c *Connection) Close() {
	_ = c.nats.FlushTimeout(time.Second)
	c.nats.Close()
}

// stateAge is how long the link has been up, or down.
func (c *Connection) stateAge() time.Duration { return time.Since(*c.since.Load()) }

// chunk is how much one message carries.
func (c *Connection) chunk() int { return max(int(min(c.nats.MaxPayload(), 1<<20))/2, 512) }

// unavailable explains a failure to use NATS.
func (c *Connection) unavailable(err error) error {
	if c.nats.IsConnected() {
		return core.Errorf(core.ErrUnavailable, "NATS at %s failed (%v): check that it has JetStream on and lets this user use it, and try again", c.servers, err)
	}
	if lastErr := c.lastErr.Load(); lastErr != nil && *lastErr != nil {
		err = *lastErr
	}
	return core.Errorf(core.ErrUnavailable, "there is no connection to NATS at %s (%v): try again once it is back", c.servers, err)
}

// stream makes the work queue unless it is there. One that is there keeps its settings, such as an operator's replicas.
func (c *Connection) stream(ctx context.Context) (jetstream.Stream, error) {
	stream, err := c.js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return c.js.CreateStream(ctx, jetstream.StreamConfig{
			Name: streamName, Subjects: []string{jobsSubject + "*"}, Retention: jetstream.WorkQueuePolicy,
			MaxAge: 24 * time.Hour, MaxBytes: int64(64 * core.MiB), Discard: jetstream.DiscardNew,
		})
	}
	return stream, err
}
