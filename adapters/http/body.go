package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync/atomic"

	"sandbox/core"
	"sandbox/core/runs"
)

const (
	// maxBody fits the largest request in base64, with room for escapes.
	maxBody = 2 * core.MaxInputSize
	// valueCost is what one JSON value may take once it is decoded, however short its text.
	valueCost = 128
)

func newMeteredBody(r *http.Request, lease *runs.Lease) *meteredBody {
	body := &meteredBody{ReadCloser: r.Body, lease: lease}
	body.references.Store(1)
	return body
}

// meteredBody charges a JSON body to the budget, until nothing uses what was decoded from it any more.
type meteredBody struct {
	io.ReadCloser
	lease             *runs.Lease
	cost, charged     core.Size
	inString, escaped bool
	references        atomic.Int32
}

// charge raises what the body has taken from the budget to cost.
func (m *meteredBody) charge(cost core.Size) error {
	return m.chargeWith(cost, (*runs.Lease).TryAcquire)
}

func (m *meteredBody) chargeWith(cost core.Size, acquire func(*runs.Lease, int) bool) error {
	if cost > maxBody {
		return problem(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %s: send at most %s of code, and %s of stdin and files",
			maxBody, core.MaxCodeSize, core.MaxInputSize)
	}
	if more := cost - freeBytes - m.charged; more > 0 {
		if !acquire(m.lease, int(more)) {
			return core.Errorf(core.ErrBusy, "too many large requests are in progress: try again in a moment")
		}
		m.charged += more
	}
	return nil
}

func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.cost += core.Size(n)
	for _, c := range p[:n] {
		switch {
		case m.escaped:
			m.escaped = false
		case c == '"':
			m.inString = !m.inString
		case m.inString:
			m.escaped = c == '\\'
		case c == ',':
			m.cost += valueCost
		}
	}
	if refused := m.charge(m.cost); refused != nil {
		return 0, refused
	}
	return n, err
}

func (m *meteredBody) retain() { m.references.Add(1) }

func (m *meteredBody) release() {
	if m.references.Add(-1) == 0 {
		m.lease.Release()
	}
}

// decode reads the body into a struct, whatever its Content-Type: no form can send a bearer token. An empty body leaves
// the struct as it is.
func (c *client) decode(into any) error {
	decoder := json.NewDecoder(c.body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		// Only once the body is read to its end does net/http notice a client that goes away.
		if _, err = decoder.Token(); err == nil {
			err = errors.New("more follows the object")
		}
	}
	mismatch, wrongType := errors.AsType[*json.UnmarshalTypeError](err)
	_, refused := errors.AsType[*Problem](err)
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case refused || errors.Is(err, core.ErrBusy) || errors.Is(err, core.ErrBadRequest):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem(http.StatusRequestTimeout, "the body did not arrive within %s: send it again", bodyTimeout)
	case wrongType:
		return problem(http.StatusBadRequest, "%q can't be a JSON %.40s: send it as /openapi.json describes", cmp.Or(mismatch.Field, "body"), mismatch.Value)
	}
	return problem(http.StatusBadRequest, "the body can't be used (%.200s): send one JSON object with only the fields that /openapi.json describes",
		strings.TrimPrefix(err.Error(), "json: "))
}
