// Package metrics gives Prometheus the figures of one node. docs/metrics.md is the manual.
//
// What names a user or a job comes only from a Reading, which the node has cut
// down to what the scraper's tag allows. Metrics are safe for concurrent use.
package metrics

import (
	"net/http"
	"runtime/debug"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor"
)

// A Reading is how a node stands.
type Reading struct {
	Condition        wire.Condition
	Running, Waiting int // jobs
	Live, Absent     int // nodes
	// Usage has every device, but only the users whom the scraper may see.
	Usage monitor.Usage
	// Unfinished has the jobs that the scraper may see.
	Unfinished []wire.JobStatus
}

// Metrics count what happens on a node.
type Metrics struct {
	registry
	finished, limited, faults, deviceFaults *prometheus.CounterVec
	late, spilled                           prometheus.Counter
	duration                                prometheus.Histogram
}

// A registry makes metrics whose names start with the program's.
type registry struct{ *prometheus.Registry }

func (r registry) counter(name, help string, labels ...string) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Namespace: "accelnode", Name: name, Help: help}, labels)
	r.MustRegister(c)
	return c
}

func (r registry) gauge(name, help string, labels ...string) *prometheus.GaugeVec {
	g := prometheus.NewGaugeVec(prometheus.GaugeOpts{Namespace: "accelnode", Name: name, Help: help}, labels)
	r.MustRegister(g)
	return g
}

// New returns metrics that count the given kinds of fault, with every count at 0.
func New(faultKinds ...string) *Metrics {
	r := registry{prometheus.NewRegistry()}
	m := &Metrics{
		registry:     r,
		finished:     r.counter("jobs_finished_total", "Jobs that have ended, by how.", "state"),
		limited:      r.counter("jobs_limited_total", "Jobs that are done, by what limited them.", "cause"),
		faults:       r.counter("faults_total", "Failed jobs, faults of devices, and warnings and errors in the log.", "kind"),
		deviceFaults: r.counter("device_faults_total", "Crashes, hangs and wrong results of a device.", "device"),
		late:         r.counter("late_frames_total", "Frames of finished real-time jobs that were late or dropped.").WithLabelValues(),
		spilled:      r.counter("spilled_bytes_total", "Bytes that finished jobs spilled to disk.").WithLabelValues(),
		duration: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "accelnode_job_duration_seconds", Help: "How long jobs took, with their waits.", Buckets: []float64{0.01, 0.1, 1, 10, 60, 600, 3600, 36000},
		}),
	}
	r.MustRegister(m.duration, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	// A series that appears at 1 would show no increase.
	for _, state := range []wire.State{wire.Done, wire.Failed, wire.Cancelled} {
		m.finished.WithLabelValues(string(state))
	}
	for _, cause := range []monitor.Cause{monitor.Source, monitor.Kernel, monitor.Bus, monitor.Network, monitor.Sink} {
		m.limited.WithLabelValues(string(cause))
	}
	for _, kind := range faultKinds {
		m.faults.WithLabelValues(kind)
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		r.gauge("build_info", "The build, in labels.", "version", "goversion").WithLabelValues(info.Main.Version, info.GoVersion).Set(1)
	}
	return m
}

// Finished counts a job that has ended.
func (m *Metrics) Finished(s wire.JobStatus) {
	m.finished.WithLabelValues(string(s.State)).Inc()
	m.duration.Observe(s.Ended.Sub(s.Started).Seconds())
}

// Reported counts the report of a job that is done, with its limit, which may be nil.
func (m *Metrics) Reported(r *monitor.Report, limit *monitor.Limit) {
	if m.spilled.Add(float64(r.SpilledBytes)); r.Realtime != nil {
		m.late.Add(float64(r.Realtime.Late))
	}
	if limit != nil {
		m.limited.WithLabelValues(string(limit.Cause)).Inc()
	}
}

// Fault counts a fault, which may be that of a device.
func (m *Metrics) Fault(kind, device string) {
	if m.faults.WithLabelValues(kind).Inc(); device != "" {
		m.deviceFaults.WithLabelValues(device).Inc()
	}
}

// Handler serves the metrics. read gets the request's bearer token, or "".
func (m *Metrics) Handler(read func(token string) (Reading, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		credentials := strings.Fields(r.Header.Get("Authorization"))
		if len(credentials) == 2 && strings.EqualFold(credentials[0], "Bearer") {
			credentials = credentials[1:]
		}
		reading, err := read(strings.Join(credentials, " "))
		if err != nil {
			w.Header().Set("WWW-Authenticate", "Bearer")
			http.Error(w, err.Error(), http.StatusUnauthorized)
			return
		}
		now := registry{prometheus.NewRegistry()}
		now.addNode(reading)
		now.addDevices(reading)
		now.addUsers(reading)
		for _, d := range reading.Condition.Devices {
			m.deviceFaults.WithLabelValues(d.Name)
		}
		promhttp.HandlerFor(prometheus.Gatherers{m.registry, now}, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(w, r)
	})
}
