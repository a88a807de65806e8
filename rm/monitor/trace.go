package monitor

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"
	"time"
)

// A Trace writes events in the JSON form that Perfetto opens, as they happen,
// so that a long job's trace takes no memory. It is safe for concurrent use until Close.
type Trace struct {
	*traceFile
	node string // starts the name of each track
}

type traceFile struct {
	mu     sync.Mutex
	out    *bufio.Writer
	start  time.Time
	tracks map[string]int
	prefix string
}

type event[T string | float64] struct {
	Name     string       `json:"name"`
	Phase    string       `json:"ph"`
	Process  int          `json:"pid"`
	Thread   int          `json:"tid"`
	Start    float64      `json:"ts"`
	Duration float64      `json:"dur,omitempty"`
	Args     map[string]T `json:"args,omitempty"`
}

// NewTrace starts a trace whose clock begins now.
func NewTrace(w io.Writer) *Trace {
	t := &Trace{traceFile: &traceFile{out: bufio.NewWriterSize(w, 64<<10), start: time.Now(), tracks: map[string]int{}}}
	_, _ = t.out.WriteString(`{"traceEvents":[`) // the writer keeps errors for Close
	return t
}

// On returns the same trace, in which the name of a node starts that of each track.
func (t *Trace) On(node string) *Trace { return &Trace{t.traceFile, node + ": "} }

// Merge adds the spans of a closed trace, whose clock began at start.
func (t *Trace) Merge(text []byte, start time.Time) error {
	var other struct {
		Events []event[string] `json:"traceEvents"`
	}
	if err := json.Unmarshal(text, &other); err != nil {
		return err
	}
	devices := map[int]string{}
	for _, e := range other.Events {
		if e.Phase == "M" {
			devices[e.Process] = e.Args["name"]
		} else {
			t.Span(devices[e.Process], e.Thread%1000, e.Name, e.Args["box"], start.Add(time.Duration(e.Start*1e3)), time.Duration(e.Duration*1e3))
		}
	}
	return nil
}

// Span records that a lane of a device spent some time on a box.
func (t *Trace) Span(device string, lane int, name, box string, start time.Time, took time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.track(device)
	write(t, event[string]{name, "X", track, track*1000 + lane, micro(start.Sub(t.start)), micro(took), map[string]string{"box": box}})
}

// numbers records values as of now: with phase C as points of curves, and with i as a mark.
func (t *Trace) numbers(device, name, phase string, values map[string]float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	track := t.track(device)
	write(t, event[float64]{name, phase, track, track * 1000, micro(time.Since(t.start)), 0, values})
}

func (t *Trace) track(device string) int {
	device = t.node + device
	track, ok := t.tracks[device]
	if !ok {
		track = len(t.tracks) + 1
		t.tracks[device] = track
		write(t, event[string]{Name: "process_name", Phase: "M", Process: track, Args: map[string]string{"name": device}})
	}
	return track
}

func micro(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func write[T string | float64](t *Trace, e event[T]) {
	text, _ := json.Marshal(e) // strings and finite numbers always encode
	_, _ = t.out.WriteString(t.prefix)
	_, _ = t.out.Write(text)
	t.prefix = ",\n"
}

// Close ends the trace and returns the first error in writing it.
func (t *Trace) Close() error {
	_, _ = t.out.WriteString("]}\n")
	return t.out.Flush()
}
