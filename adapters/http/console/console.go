// Package console is the web console: static files that use the HTTP API as any other client does.
package console

import (
	"embed"
	"net/http"
	"path"
)

//go:embed static
var static embed.FS

// contentPolicy lets the page load its own files and call its own server. Pictures that runs made are data: URLs.
// The one Trusted Types policy belongs to markup.js, and nothing that it parses joins the page.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types inert-parser"

// Handler serves the page at / and its files under /assets/. They contain no secret, so it asks for no token.
func Handler() http.Handler {
	// The system's own table may call a script text/plain, which browsers refuse to run.
	contentTypes := map[string]string{
		".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
	}
	serve := func(w http.ResponseWriter, r *http.Request, name string) {
		header := w.Header()
		header.Set("Content-Type", contentTypes[path.Ext(name)])
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Cache-Control", "no-cache")
		http.ServeFileFS(w, r, static, "static/"+name)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "index.html") })
	mux.HandleFunc("GET /assets/{name}", func(w http.ResponseWriter, r *http.Request) { serve(w, r, "assets/"+r.PathValue("name")) })
	return mux
}
