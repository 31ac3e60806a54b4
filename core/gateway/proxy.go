package gateway

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const dialTimeout = 30 * time.Second

// proxy is a forward proxy to the granted hosts.
type proxy struct {
	hosts   []string
	rules   []hostRule
	options Options
}

// hostRule is a parsed entry of the grants' hosts. Without a port it allows those of HTTP and HTTPS.
type hostRule struct{ host, port string }

func newProxy(hosts []string, options Options) *proxy {
	if options.Resolve == nil {
		options.Resolve = func(ctx context.Context, name string) ([]netip.Addr, error) {
			return net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		}
	}
	p := &proxy{hosts: hosts, options: options}
	for _, entry := range hosts {
		host, port, err := net.SplitHostPort(entry)
		if err != nil {
			host = entry
		}
		p.rules = append(p.rules, hostRule{canonical(host), port})
	}
	return p
}

func canonical(host string) string {
	if address, err := netip.ParseAddr(host); err == nil {
		return address.Unmap().String()
	}
	return strings.ToLower(strings.TrimSuffix(host, "."))
}

func (p *proxy) names(host string) bool {
	return slices.ContainsFunc(p.rules, func(r hostRule) bool { return r.host == host })
}

func (p *proxy) grants(host, port string) bool {
	return slices.ContainsFunc(p.rules, func(r hostRule) bool {
		domain, wild := strings.CutPrefix(r.host, "*")
		_, notAddress := netip.ParseAddr(host)
		return (r.host == host || (wild && notAddress != nil && strings.HasSuffix(host, domain))) &&
			(r.port == port || (r.port == "" && (port == "80" || port == "443")))
	})
}

// check gives the addresses to connect to, or why there are none. A name is looked up once, and only if it is granted,
// so that neither a second answer nor the look-up itself gets past the grant.
func (p *proxy) check(ctx context.Context, host, port string) (targets []netip.AddrPort, refusal string) {
	number, err := strconv.ParseUint(port, 10, 16)
	if err != nil || !p.grants(host, port) {
		if p.options.Registry {
			return nil, "an install reaches only " + strings.Join(p.hosts, ", ") + "; the user can list more as the language's registry in config.toml"
		}
		return nil, "the environment grants " + cmp.Or(strings.Join(p.hosts, ", "), "no host") + "; the user can add to its hosts in config.toml"
	}
	address, err := netip.ParseAddr(host)
	addresses := []netip.Addr{address}
	if err != nil {
		if addresses, err = p.options.Resolve(ctx, host); err != nil || len(addresses) == 0 {
			return nil, "the name does not resolve, so it is misspelt or this machine is offline"
		}
	}
	for _, address := range addresses {
		address = address.Unmap()
		named := p.grants(address.String(), port) || (host == "localhost" && address.IsLoopback()) ||
			(p.options.Registry && !address.IsLinkLocalUnicast())
		if !isPublic(address) && !named {
			return nil, fmt.Sprintf("it resolves to the private address %s; if that is meant, the user can add the address to the environment's hosts", address)
		}
		targets = append(targets, netip.AddrPortFrom(address, uint16(number)))
	}
	return targets, ""
}

// isPublic also rules out the ranges that carriers and clouds use inside, and those of IPv6 that wrap an IPv4 address.
func isPublic(address netip.Addr) bool {
	inner := []string{"0.0.0.0/8", "100.64.0.0/10", "168.63.129.16/32", "192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4",
		"::/96", "64:ff9b::/32", "2001::/32", "2002::/16", "fec0::/10"}
	return address.IsGlobalUnicast() && !address.IsPrivate() && address.Zone() == "" &&
		!slices.ContainsFunc(inner, func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(address) })
}

// checkedKey is the context key for the addresses that a request's host was checked to have.
type checkedKey struct{}

// dial connects to checked addresses where the request has some. Otherwise the address is a service's or a proxy's, from the user.
func dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	dialer := net.Dialer{Timeout: dialTimeout}
	checked, ok := ctx.Value(checkedKey{}).([]netip.AddrPort)
	if !ok {
		return dialer.DialContext(ctx, network, address)
	}
	dialer.Timeout /= time.Duration(len(checked))
	for _, target := range checked {
		if conn, err = dialer.DialContext(ctx, network, target.String()); err == nil {
			break
		}
	}
	return conn, err
}

func portOf(u *url.URL) string {
	return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
}

func (p *proxy) serve(w http.ResponseWriter, r *http.Request, current *run) {
	host, port := canonical(r.URL.Hostname()), portOf(r.URL)
	target, upstream := net.JoinHostPort(host, port), p.upstreamFor(r, host, port)
	var targets []netip.AddrPort
	var refusal string
	switch {
	case current.recordFailed.Load():
		// A DNS lookup can leak data, so none is made once recording has failed.
		refusal = "an earlier connection could not be recorded; run the code again"
	case upstream == nil || !p.grants(host, port):
		targets, refusal = p.check(r.Context(), host, port)
	}
	if !current.admit(w, r.Method+" "+target, refusal) {
		return
	}
	if upstream != nil {
		p.serveThrough(upstream, w, r, target, current)
		return
	}
	r = r.WithContext(context.WithValue(r.Context(), checkedKey{}, targets))
	if r.Method != http.MethodConnect {
		forward(w, r, newForwarder(current))
	} else if server, err := dial(r.Context(), "tcp", ""); err != nil {
		unreachable(w)
	} else {
		tunnel(w, r, server)
	}
}

func newForwarder(current *run) *httputil.ReverseProxy {
	return &httputil.ReverseProxy{Transport: current.transport, Rewrite: func(pr *httputil.ProxyRequest) {
		pr.Out.Host = "" // the URL's, which is the one that was checked
	}}
}

// forward tells the box that a host failed, but not how: the error would name the host's addresses.
func forward(w http.ResponseWriter, r *http.Request, through *httputil.ReverseProxy) {
	through.ErrorLog = log.New(io.Discard, "", 0)
	if through.ErrorHandler == nil {
		through.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { unreachable(w) }
	}
	through.ServeHTTP(w, r)
}

func unreachable(w http.ResponseWriter) {
	http.Error(w, "sandbox: the connection is allowed, but the server did not answer; check that it is running, and that its certificate is valid if it uses TLS", http.StatusBadGateway)
}

func tunnel(w http.ResponseWriter, r *http.Request, upstream net.Conn) {
	defer upstream.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	defer context.AfterFunc(r.Context(), func() {
		_ = upstream.Close()
		_ = client.SetDeadline(time.Now())
	})()
	if _, err := io.WriteString(client, "HTTP/1.1 200 Connection established\r\n\r\n"); err != nil {
		return
	}
	// The server's reader would cancel the request when the box stops sending, before the answer has come.
	early, _ := buffered.Peek(buffered.Reader.Buffered())
	go func() {
		_, _ = upstream.Write(early)
		_, _ = io.Copy(upstream, client)
		_ = upstream.(interface{ CloseWrite() error }).CloseWrite()
	}()
	_, _ = io.Copy(client, upstream)
}
