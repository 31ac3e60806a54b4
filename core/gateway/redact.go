package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
)

// minSecret keeps a variable such as "1" or "json" from causing ordinary text to be redacted.
const minSecret = 8

// redactable gives the secrets to look for, longest first, as one may contain another.
func redactable(secrets []string) []string {
	secrets = slices.DeleteFunc(secrets, func(secret string) bool { return len(secret) < minSecret })
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(secrets)
}

func mask(secret string) string { return strings.Repeat("*", len(secret)) }

// redactBody masks secrets that a service repeats exactly, as error pages and echo routes do. The length does not
// change.
func redactBody(response *http.Response, secrets []string) {
	for _, secret := range secrets {
		response.Body = struct {
			io.Reader
			io.Closer
		}{&redactor{body: response.Body, secret: []byte(secret), mask: []byte(mask(secret))}, response.Body}
	}
}

// headerRedactor does the same for headers, those of an interim answer included.
type headerRedactor struct {
	http.ResponseWriter
	secrets []string
}

func (w headerRedactor) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w headerRedactor) WriteHeader(status int) {
	w.redact()
	w.ResponseWriter.WriteHeader(status)
}

func (w headerRedactor) redact() {
	for _, values := range w.Header() {
		for i := range values {
			for _, secret := range w.secrets {
				values[i] = strings.ReplaceAll(values[i], secret, mask(secret))
			}
		}
	}
}

// redactor holds back only what could be the start of the secret, so that a stream keeps flowing.
type redactor struct {
	body         io.Reader
	secret, mask []byte
	ready, held  []byte
	err          error
}

func (r *redactor) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.body.Read(p)
		text := bytes.ReplaceAll(append(r.held, p[:n]...), r.secret, r.mask)
		cut := max(0, len(text)-len(r.secret))
		for cut < len(text) && (errors.Is(r.err, io.EOF) || !bytes.HasPrefix(r.secret, text[cut:])) {
			cut++
		}
		r.ready, r.held = text[:cut], text[cut:]
	}
	n := copy(p, r.ready)
	if r.ready = r.ready[n:]; len(r.ready) > 0 {
		return n, nil
	}
	return n, r.err
}
