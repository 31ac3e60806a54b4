package gateway

import (
	"bytes"
	"io"
	"net/http"
	"strings"
)

// minSecret keeps a variable such as "1" or "json" from blotting out ordinary text.
const minSecret = 8

// redact blots out secrets that a service repeats word for word, as error pages and echo routes do. Lengths stay.
func redact(response *http.Response, secrets []string) {
	for _, secret := range secrets {
		if len(secret) < minSecret {
			continue
		}
		blot := strings.Repeat("*", len(secret))
		for _, values := range response.Header {
			for i := range values {
				values[i] = strings.ReplaceAll(values[i], secret, blot)
			}
		}
		response.Body = struct {
			io.Reader
			io.Closer
		}{&redactor{body: response.Body, secret: []byte(secret), blot: []byte(blot)}, response.Body}
	}
}

// redactor holds back only what could be the start of the secret, so that a stream keeps flowing.
type redactor struct {
	body         io.Reader
	secret, blot []byte
	ready, held  []byte
	err          error
}

func (r *redactor) Read(p []byte) (int, error) {
	for len(r.ready) == 0 && r.err == nil && len(p) > 0 {
		var n int
		n, r.err = r.body.Read(p)
		text := bytes.ReplaceAll(append(r.held, p[:n]...), r.secret, r.blot)
		cut := max(0, len(text)-len(r.secret))
		for cut < len(text) && (r.err != nil || !bytes.HasPrefix(r.secret, text[cut:])) {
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
