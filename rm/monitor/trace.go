package monitor

import (
	"bufio"
	"encoding/json"
	"io"
	"time"
)

// A Trace writes events in the JSON form that Perfetto opens, as they happen,
// so that a long job's trace takes no memory. One goroutine uses it.
type Trace struct {
	out    *bufio.Writer
	start  time.Time
	tracks map[string]int
	prefix string
}

type event struct {
	Name     string            `json:"name"`
	Phase    string            `json:"ph"`
	Process  int               `json:"pid"`
	Thread   int               `json:"tid"`
	Start    float64           `json:"ts"`
	Duration float64           `json:"dur,omitempty"`
	Args     map[string]string `json:"args,omitempty"`
}

// NewTrace starts a trace whose clock begins now.
func NewTrace(w io.Writer) *Trace {
	t := &Trace{out: bufio.NewWriterSize(w, 64<<10), start: time.Now(), tracks: map[string]int{}}
	_, _ = t.out.WriteString(`{"traceEvents":[`) // the writer keeps errors for Close
	return t
}

// Span records that a lane of a device spent some time on a box.
func (t *Trace) Span(device string, lane int, name, box string, start time.Time, took time.Duration) {
	track, ok := t.tracks[device]
	if !ok {
		track = len(t.tracks) + 1
		t.tracks[device] = track
		t.write(event{Name: "process_name", Phase: "M", Process: track, Args: map[string]string{"name": device}})
	}
	t.write(event{name, "X", track, track*1000 + lane, micro(start.Sub(t.start)), micro(took), map[string]string{"box": box}})
}

func micro(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (t *Trace) write(e event) {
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
