package httpapi

import (
	"fmt"
	"io"
	"runtime"

	"github.com/VictoriaMetrics/metrics"

	"sandbox/core"
	"sandbox/core/runs"
)

// Gauge is a number that /metrics reads when it is asked.
type Gauge struct {
	Name, Help string
	Value      func() float64
}

// metricFamily is the series of one metric. Each has a set of its own, because the library keeps no help text.
type metricFamily struct {
	*metrics.Set
	name, kind, help string
}

func (f metricFamily) series(labels string, values ...any) string {
	return f.name + "{" + fmt.Sprintf(labels, values...) + "}"
}

type serverMetrics struct {
	families                  []metricFamily
	runs, refusals, durations metricFamily
}

var durationBuckets = []float64{0.005, 0.025, 0.1, 0.5, 2.5, 10, 30, 120, 600}

func newMetrics(gauges []Gauge) *serverMetrics {
	m := &serverMetrics{}
	for _, gauge := range gauges {
		m.add(gauge.Name, "gauge", gauge.Help).NewGauge(gauge.Name, gauge.Value)
	}
	m.runs = m.add("sandbox_runs_total", "counter", "Runs that have ended.")
	m.refusals = m.add("sandbox_refusals_total", "counter", "Requests answered with an error.")
	m.durations = m.add("sandbox_run_duration_seconds", "histogram", "Time in the box.")
	return m
}

func (m *serverMetrics) add(name, kind, help string) metricFamily {
	family := metricFamily{metrics.NewSet(), name, kind, help}
	m.families = append(m.families, family)
	return family
}

func (s *Server) gauges() []Gauge {
	return []Gauge{
		{"go_goroutines", "Goroutines that exist.", func() float64 { return float64(runtime.NumGoroutine()) }},
		{"sandbox_runs_active", "Runs that have a slot.", func() float64 { running, _ := s.runs.Load(); return float64(running) }},
		{"sandbox_queue_depth", "Runs that wait for a slot or for their session.", func() float64 { _, waiting := s.runs.Load(); return float64(waiting) }},
	}
}

// countRun takes the language from the result, never from the request, so that clients can't make up labels.
func (m *serverMetrics) countRun(result core.Result, err error) {
	if err != nil {
		result.Status = runs.Failed
	}
	m.runs.GetOrCreateCounter(m.runs.series("language=%q,status=%q", result.Language, result.Status)).Inc()
	if result.Backend != "" {
		m.durations.GetOrCreatePrometheusHistogramExt(m.durations.series("language=%q", result.Language), durationBuckets).
			Update(float64(result.DurationMS) / 1000)
	}
}

func (m *serverMetrics) countRefusal(status int) {
	m.refusals.GetOrCreateCounter(m.refusals.series(`code="%d"`, status)).Inc()
}

func (m *serverMetrics) serve(c *client, _ *noInput) error {
	c.w.Header().Set("Content-Type", "text/plain; version=0.0.4; charset=utf-8")
	m.write(c.w)
	return nil
}

func (m *serverMetrics) write(w io.Writer) {
	for _, family := range m.families {
		fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", family.name, family.help, family.kind)
		family.WritePrometheus(w)
	}
}
