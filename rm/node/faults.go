package node

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/monitor/dashboard"
	"github.com/accelnode/accelnode/rm/monitor/metrics"
)

// mostFaults is how many faults of each kind a node remembers, so that a flood of
// one kind hides no other.
const mostFaults = 100

// A fault is shown to those who may read all of some objects.
type fault struct {
	dashboard.Fault
	guards []wire.Object
}

// A faultLog holds the recent faults.
type faultLog struct {
	metrics *metrics.Metrics

	mu     sync.Mutex
	recent map[dashboard.FaultKind][]fault
}

func newFaultLog() *faultLog {
	return &faultLog{
		metrics: metrics.New(string(dashboard.JobFault), string(dashboard.DeviceFault), string(dashboard.NodeFault)),
		recent:  map[dashboard.FaultKind][]fault{},
	}
}

func (l *faultLog) add(f dashboard.Fault, device string, guards ...wire.Object) {
	l.metrics.Fault(string(f.Kind), device)
	line, _, _ := strings.Cut(f.Text, "\n")
	f.Time, f.Text = time.Now(), fmt.Sprintf("%.500s", line)
	l.mu.Lock()
	defer l.mu.Unlock()
	list := l.recent[f.Kind]
	l.recent[f.Kind] = append(list[max(len(list)+1-mostFaults, 0):], fault{f, guards})
}

func (l *faultLog) all() (faults []fault) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, list := range l.recent {
		faults = append(faults, list...)
	}
	return faults
}

// A faultHandler takes the warnings and errors of the node's log as faults. One
// that names a user or an owner is for that user, and any other for administrators.
type faultHandler struct {
	faults *faultLog
	attrs  []slog.Attr
}

func (faultHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }

func (h faultHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return faultHandler{h.faults, slices.Concat(h.attrs, attrs)}
}

func (h faultHandler) WithGroup(string) slog.Handler { return h }

func (h faultHandler) Handle(_ context.Context, r slog.Record) error {
	if r.Message == refused { // the node has done right
		return nil
	}
	f, details := dashboard.Fault{Kind: dashboard.NodeFault, Text: r.Message}, []string{}
	guards := []wire.Object{jobsOf(wire.Any)}
	for _, a := range slices.AppendSeq(slices.Clone(h.attrs), r.Attrs) {
		switch a.Key {
		case "user", "owner":
			guards[0].Owner = a.Value.String()
		case "job":
			f.Job = a.Value.String()
		case "stack":
		default:
			details = append(details, a.Key+" "+a.Value.String())
		}
	}
	if len(details) > 0 {
		f.Text += ": " + strings.Join(details, ", ")
	}
	h.faults.add(f, "", guards...)
	return nil
}

// jobsOf stands for all of a user's jobs.
func jobsOf(user string) wire.Object {
	return wire.Object{Kind: wire.Job, Owner: user, Name: wire.Any}
}
