package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"sandbox/core"
)

const (
	// maxBody holds the largest request in base64, with room for escapes.
	maxBody = 2 * core.MaxInputSize
	// freeBytes of each body and each answer are not counted, so that large ones can't shut out the usual ones.
	freeBytes = 64 * core.KiB
	// valueCost is what one JSON value may take once it is decoded, however short its text.
	valueCost = 128
)

// bodyBudget bounds the request bodies in memory: twice maxBody in all, of which one end user may have half.
type bodyBudget struct {
	mu    sync.Mutex
	total core.Size
	held  map[core.Caller]core.Size
}

func newBodyBudget() *bodyBudget { return &bodyBudget{held: map[core.Caller]core.Size{}} }

func (b *bodyBudget) add(caller core.Caller, size core.Size) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.total+size > 2*maxBody || b.held[caller]+size > maxBody {
		return false
	}
	b.total += size
	if b.held[caller] += size; b.held[caller] == 0 {
		delete(b.held, caller)
	}
	return true
}

// meter replaces a request's body. One that declares its length is taken or refused before any of it is read.
func (b *bodyBudget) meter(r *http.Request, caller core.Caller) (*meteredBody, error) {
	body := &meteredBody{ReadCloser: r.Body, budget: b, caller: caller}
	body.holders.Store(1)
	return body, body.cover(core.Size(r.ContentLength))
}

// meteredBody charges a JSON body to the budget, until all who hold what was decoded from it have let go.
type meteredBody struct {
	io.ReadCloser
	budget            *bodyBudget
	caller            core.Caller
	cost, charged     core.Size
	inString, escaped bool
	holders           atomic.Int32
}

func (m *meteredBody) cover(cost core.Size) error {
	if cost > maxBody {
		return problem(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %s: send at most %s of code, and %s of stdin and files",
			maxBody, core.MaxCodeSize, core.MaxInputSize)
	}
	if more := cost - freeBytes - m.charged; more > 0 {
		if !m.budget.add(m.caller, more) {
			return core.Errorf(core.ErrBusy, "the server holds too many large requests: try again in a moment")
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
	if refused := m.cover(m.cost); refused != nil {
		return 0, refused
	}
	return n, err
}

func (m *meteredBody) hold() { m.holders.Add(1) }

func (m *meteredBody) release() {
	if m.holders.Add(-1) == 0 {
		m.budget.add(m.caller, -m.charged)
		m.charged = 0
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
	case refused || errors.Is(err, core.ErrBusy):
		return err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return problem(http.StatusRequestTimeout, "the body did not arrive within %s: send it again", bodyTimeout)
	case wrongType:
		return problem(http.StatusBadRequest, "%q can't be a JSON %.40s: send it as /openapi.json describes", cmp.Or(mismatch.Field, "body"), mismatch.Value)
	}
	return problem(http.StatusBadRequest, "the body can't be used (%.200s): send one JSON object with only the fields that /openapi.json describes",
		strings.TrimPrefix(err.Error(), "json: "))
}
