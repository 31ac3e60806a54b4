package gateway

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"
)

// upstreamKey is the context key for the URL of the user's own proxy, if a request is to go through it.
type upstreamKey struct{}

func upstreamOf(r *http.Request) (*url.URL, error) {
	upstream, _ := r.Context().Value(upstreamKey{}).(*url.URL)
	return upstream, nil
}

// upstreamFor returns nil for a host that is reached directly.
func (p *proxy) upstreamFor(r *http.Request, host, port string) *url.URL {
	if p.options.Upstream == nil {
		return nil
	}
	// A tunnel's URL has no scheme.
	return p.options.Upstream(&url.URL{Scheme: cmp.Or(r.URL.Scheme, "https"), Host: net.JoinHostPort(host, port)})
}

// serveThrough passes on a request that was granted and recorded.
func (p *proxy) serveThrough(upstream *url.URL, w http.ResponseWriter, r *http.Request, target string, current *run) {
	failed := func(err error) {
		if r.Context().Err() == nil {
			p.options.UpstreamFailed(fmt.Errorf("the proxy at %s did not connect to %s (%w)", upstream.Host, target, err))
		}
		unreachable(w)
	}
	if r.Method == http.MethodConnect {
		conn, err := connectThrough(r.Context(), upstream, target)
		if err != nil {
			failed(err)
			return
		}
		tunnel(w, r, conn)
		return
	}
	through := newForwarder(current)
	through.ErrorHandler = func(_ http.ResponseWriter, _ *http.Request, err error) { failed(err) }
	through.ModifyResponse = func(response *http.Response) error {
		if response.StatusCode == http.StatusProxyAuthRequired {
			return errors.New(response.Status)
		}
		return nil
	}
	forward(w, r.WithContext(context.WithValue(r.Context(), upstreamKey{}, upstream)), through)
}

// connectThrough opens a tunnel. The installer speaks first in it, so nothing follows the proxy's answer.
func connectThrough(ctx context.Context, upstream *url.URL, target string) (net.Conn, error) {
	conn, err := dial(ctx, "tcp", net.JoinHostPort(upstream.Hostname(), portOf(upstream)))
	if err != nil {
		return nil, err
	}
	if upstream.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: upstream.Hostname()})
	}
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()

	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: target}, Host: target, Header: http.Header{}}
	if user := upstream.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	var response *http.Response
	if err = request.Write(conn); err == nil {
		response, err = http.ReadResponse(bufio.NewReader(conn), request) //nolint:bodyclose // The body is the tunnel.
	}
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
