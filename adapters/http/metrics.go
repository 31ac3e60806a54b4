package httpapi

import (
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"sandbox/core"
	"sandbox/core/runs"
)

// Gauge is a number that /metrics reads when it is asked.
type Gauge struct {
	Name, Help string
	Value      func() float64
}

// metrics writes Prometheus's text format itself. The client library's start-up work would be paid on every hook call.
type metrics struct {
	gauges []Gauge

	mu        sync.Mutex
	runs      map[string]int // by labels
	refusals  map[int]int
	durations map[string]*histogram // by language
}

var durationBounds = [...]float64{0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, 120, 600}

type histogram struct {
	atMost [len(durationBounds)]int
	count  int
	sum    float64
}

func newMetrics(gauges []Gauge) *metrics {
	return &metrics{gauges: gauges, runs: map[string]int{}, refusals: map[int]int{}, durations: map[string]*histogram{}}
}

func (s *Server) gauges() []Gauge {
	return []Gauge{
		{"go_goroutines", "Goroutines that exist.", func() float64 { return float64(runtime.NumGoroutine()) }},
		{"sandbox_runs_active", "Runs that hold a slot.", func() float64 { running, _ := s.runs.Load(); return float64(running) }},
		{"sandbox_queue_depth", "Runs that wait for a slot.", func() float64 { _, waiting := s.runs.Load(); return float64(waiting) }},
	}
}

// ran takes the language from the result, never from the request, so that clients can't make up labels.
func (m *metrics) ran(result core.Result, err error) {
	if err != nil {
		result.Status = runs.Failed
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.runs[fmt.Sprintf("language=%q,status=%q", result.Language, result.Status)]++
	if result.Backend == "" {
		return
	}
	if m.durations[result.Language] == nil {
		m.durations[result.Language] = &histogram{}
	}
	h, seconds := m.durations[result.Language], float64(result.DurationMS)/1000
	h.count, h.sum = h.count+1, h.sum+seconds
	for i, bound := range durationBounds {
		if seconds <= bound {
			h.atMost[i]++
		}
	}
}

func (m *metrics) refused(status int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.refusals[status]++
}

func (m *metrics) serve(c *client, _ *noInput) error {
	c.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	_, _ = io.WriteString(c.w, m.text()) // only a client that has gone can make this fail
	return nil
}

func (m *metrics) text() string {
	var out strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&out, format+"\n", args...) }
	family := func(name, kind, help string) { line("# HELP %s %s\n# TYPE %[1]s %[3]s", name, help, kind) }
	for _, gauge := range m.gauges {
		family(gauge.Name, "gauge", gauge.Help)
		line("%s %g", gauge.Name, gauge.Value())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	family("sandbox_runs_total", "counter", "Runs that have ended.")
	for _, labels := range slices.Sorted(maps.Keys(m.runs)) {
		line("sandbox_runs_total{%s} %d", labels, m.runs[labels])
	}
	family("sandbox_refusals_total", "counter", "Requests answered with an error.")
	for _, code := range slices.Sorted(maps.Keys(m.refusals)) {
		line(`sandbox_refusals_total{code="%d"} %d`, code, m.refusals[code])
	}
	const duration = "sandbox_run_duration_seconds"
	family(duration, "histogram", "Time in the box.")
	for _, language := range slices.Sorted(maps.Keys(m.durations)) {
		h := m.durations[language]
		for i, bound := range durationBounds {
			line(`%s_bucket{language=%q,le="%g"} %d`, duration, language, bound, h.atMost[i])
		}
		line(`%s_bucket{language=%q,le="+Inf"} %d`, duration, language, h.count)
		line("%s_sum{language=%q} %g", duration, language, h.sum)
		line("%s_count{language=%q} %d", duration, language, h.count)
	}
	return out.String()
}
