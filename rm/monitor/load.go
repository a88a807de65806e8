package monitor

import "slices"

// A Cause is a kind of thing that can limit a job.
type Cause string

// The causes.
const (
	Source  Cause = "source"
	Kernel  Cause = "kernel"
	Bus     Cause = "bus" // between the host and a device
	Network Cause = "network"
	Sink    Cause = "sink"
)

// Checks names the load of comparing other devices' results with the reference.
const Checks = "checking other devices"

// A Load is the time that one part of a job took.
type Load struct {
	Cause Cause `json:"cause"`
	// Name is the slot of a source or a sink, or the stage of a kernel. For the
	// network, it is the slot that crossed from or to the client, if any.
	Name   string `json:"name,omitempty"`
	Device string `json:"device,omitempty"`
	Node   string `json:"node,omitempty"`
	// BusySeconds is summed over the lanes that can work on it at once.
	BusySeconds float64 `json:"busy_seconds"`
	Lanes       int     `json:"lanes"`
	// OthersSeconds is how long other jobs had all of a kernel's device meanwhile.
	OthersSeconds float64 `json:"others_seconds,omitempty"`
	// Loop says that a kernel feeds back, so that each step waits for the last.
	Loop bool `json:"loop,omitempty"`
}

// seconds returns the least time on the clock that the load takes.
func (l Load) seconds() float64 { return l.BusySeconds / float64(max(l.Lanes, 1)) }

// sharesLanes reports whether two loads wait for each other.
func (l Load) sharesLanes(m Load) bool {
	return l.Cause == m.Cause && l.Node == m.Node && l.Device == m.Device && (l.Cause == Kernel || l.Name == m.Name)
}

// Bear counts in a load.
func (r *Report) Bear(l Load) {
	i := slices.IndexFunc(r.Loads, func(m Load) bool { return m.sharesLanes(l) && m.Name == l.Name })
	switch {
	case !(l.BusySeconds > 0):
	case i < 0:
		r.Loads = append(r.Loads, l)
	default:
		r.Loads[i].BusySeconds += l.BusySeconds
		r.Loads[i].OthersSeconds += l.OthersSeconds
		r.Loads[i].Lanes = max(r.Loads[i].Lanes, l.Lanes)
	}
}

// AddPiece is Add for a part of the job that ran on a node of a rack. The sources
// and sinks of a piece only stand for the job's, so their loads are left out.
func (r *Report) AddPiece(node string, piece *Report) {
	piece.Loads = slices.DeleteFunc(piece.Loads, func(l Load) bool { return l.Cause == Source || l.Cause == Sink })
	r.Add(piece.On(node))
}

// On notes that the report's devices are those of a node of a rack, and returns it.
func (r *Report) On(node string) *Report {
	for i, l := range r.Loads {
		if l.Device != "" {
			r.Loads[i].Node = node
		}
	}
	return r
}
