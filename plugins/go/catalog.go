package main

import (
	"slices"
	"strings"
	"sync"

	"sandbox/core/sdk"
)

// A symbol is an import path, a dot and a name.
var catalog = sync.OnceValue(func() func(string) string {
	return sdk.Catalog{
		sdk.Process: `os/exec os.StartProcess syscall.Exec syscall.ForkExec syscall.StartProcess net/http/cgi.Handler`,
		sdk.Native:  `unsafe syscall plugin runtime/cgo`,
		sdk.Network: `net.Dial net.DialTimeout net.DialIP net.DialTCP net.DialUDP net.DialUnix net.Dialer net.Listen net.ListenConfig
			net.ListenIP net.ListenMulticastUDP net.ListenPacket net.ListenTCP net.ListenUDP net.ListenUnix net.ListenUnixgram
			net.LookupAddr net.LookupCNAME net.LookupHost net.LookupIP net.LookupMX net.LookupNS net.LookupSRV net.LookupTXT
			net.Resolver net.DefaultResolver net.ResolveIPAddr net.ResolveTCPAddr net.ResolveUDPAddr
			net/http.Get net/http.Head net/http.Post net/http.PostForm net/http.Client net/http.DefaultClient net/http.Transport
			net/http.DefaultTransport net/http.ListenAndServe net/http.ListenAndServeTLS net/http.Server net/http/fcgi
			net/http/httptest.NewServer net/http/httptest.NewTLSServer net/http/httptest.NewUnstartedServer
			net/http/httputil.NewSingleHostReverseProxy net/http/httputil.ReverseProxy net/smtp net/textproto.Dial log/syslog
			net/rpc.Dial net/rpc.DialHTTP net/rpc.DialHTTPPath net/rpc/jsonrpc.Dial
			crypto/tls.Dial crypto/tls.DialWithDialer crypto/tls.Dialer crypto/tls.Listen`,
		"": `os/exec.Error os/exec.ExitError os/exec.ErrNotFound unsafe.Sizeof unsafe.Alignof unsafe.Offsetof syscall.Errno syscall.Signal`,
	}.Index()
})

func capabilityOf(symbol string) string {
	if name, found := strings.CutPrefix(symbol, "syscall."); found && name == strings.ToUpper(name) {
		return "" // a constant, such as SIGTERM
	}
	return catalog()(symbol)
}

var (
	takeOnePath = strings.Fields(`os.Open os.OpenFile os.OpenRoot os.OpenInRoot os.Create os.CreateTemp os.ReadFile os.WriteFile
		os.ReadDir os.DirFS os.CopyFS os.Stat os.Lstat os.Readlink os.Mkdir os.MkdirAll os.MkdirTemp os.Remove os.RemoveAll os.Chdir
		os.Chmod os.Chown os.Lchown os.Chtimes os.Truncate io/ioutil.ReadFile io/ioutil.WriteFile io/ioutil.ReadDir io/ioutil.TempDir
		io/ioutil.TempFile path/filepath.Walk path/filepath.WalkDir path/filepath.Glob path/filepath.EvalSymlinks
		archive/zip.OpenReader text/template.ParseFiles text/template.ParseGlob html/template.ParseFiles html/template.ParseGlob
		net/http.Dir plugin.Open syscall.Open`)
	takeTwoPaths = []string{"os.Rename", "os.Link", "os.Symlink"}
)

// pathCount says how many of a function's first arguments are paths.
func pathCount(symbol string) int {
	switch {
	case slices.Contains(takeTwoPaths, symbol):
		return 2
	case slices.Contains(takeOnePath, symbol):
		return 1
	}
	return 0
}
