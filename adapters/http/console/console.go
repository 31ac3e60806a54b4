// Package console is the web console: static files that use the HTTP API as any other client does.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"fmt"
	"io/fs"
	"net/http"
	"path"
)

//go:embed static
var static embed.FS

var (
	//go:embed static/index.html
	page []byte
	//go:embed static/frame.js
	frameScript string
)

// pagePolicy lets the page load its own files and call its own server. Pictures that runs made are data: URLs. The nonce
// is for the editor's style sheet. The one Trusted Types policy belongs to markup.js, and nothing that it parses joins the page.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self' data:; connect-src 'self'; frame-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types inert-parser"

// framePolicy is for HTML that a run made. Its scripts may run, but it has no origin and can use only what it contains.
const framePolicy = "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; style-src 'unsafe-inline' data:; " +
	"img-src data: blob:; media-src data: blob:; font-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'self'"

// Handler serves the page at / and its files under /assets/. They contain no secret, so it asks for no token.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", servePage)
	mux.HandleFunc("GET /assets/frame.html", serveFrame)
	mux.HandleFunc("GET /assets/{name}", serveAsset)
	return mux
}

func servePage(w http.ResponseWriter, _ *http.Request) {
	nonce := rand.Text()
	setHeaders(w.Header(), ".html", fmt.Sprintf(pagePolicy, nonce))
	_, _ = w.Write(bytes.Replace(page, []byte("{{nonce}}"), []byte(nonce), 1)) // only a client that has gone can make this fail
}

func serveFrame(w http.ResponseWriter, _ *http.Request) {
	setHeaders(w.Header(), ".html", framePolicy)
	// These cover what the policy does not, where browsers know them: WebRTC, and connections that are opened in advance.
	w.Header().Set("Connection-Allowlist", "()")
	w.Header().Set("X-DNS-Prefetch-Control", "off")
	fmt.Fprintf(w, `<!doctype html><title>Output</title><script type="module">%s</script>`, frameScript)
}

// serveAsset prefers the file of that name that the build has made, if it could.
func serveAsset(w http.ResponseWriter, r *http.Request) {
	name := "static/built/" + r.PathValue("name")
	if _, err := fs.Stat(static, name); err != nil {
		name = "static/assets/" + r.PathValue("name")
	}
	setHeaders(w.Header(), path.Ext(name), "default-src 'none'; frame-ancestors 'none'")
	http.ServeFileFS(w, r, static, name)
}

func setHeaders(header http.Header, extension, policy string) {
	// The system's own table may call a script text/plain, which browsers refuse to run.
	header.Set("Content-Type", map[string]string{
		".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
	}[extension])
	header.Set("Content-Security-Policy", policy)
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer")
	header.Set("Cross-Origin-Opener-Policy", "same-origin")
	header.Set("Cache-Control", "no-cache")
}
