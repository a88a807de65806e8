// Package monitor holds what the resource manager tells about a job: its plan,
// a view of its stages, a report at the end, and a trace. It decides nothing.
package monitor

import (
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/host/stream"
)

// Progress says how much of the first output is delivered, in positions of its
// outermost dimension, which for video are frames.
type Progress struct {
	Done  int
	Total int // 0 while unknown
}

// A Report describes a finished or failed run.
type Report struct {
	Seconds float64 `json:"seconds"`
	// Frames is the length of the first output along its outermost dimension.
	Frames int `json:"frames"`
	// PeakBytes is the most host memory that stream buffers and scratch held.
	PeakBytes    int `json:"peak_bytes"`
	SpilledBytes int `json:"spilled_bytes"`
	// SpawnedRuns counts the graphs that ran for spawning tasks. Devices and
	// Stages include them.
	SpawnedRuns int `json:"spawned_runs,omitempty"`

	// Realtime is set for a job with deadlines.
	Realtime *Timeliness `json:"realtime,omitempty"`

	// Rack is set by a node of a rack. Devices and Stages then add up all nodes.
	Rack *RackReport `json:"rack,omitempty"`

	Devices []*DeviceReport `json:"devices"`
	Stages  []*StageReport  `json:"stages"`
	// Loads are what Limit goes by.
	Loads []Load `json:"loads,omitempty"`
	// Probe is what Linux measured meanwhile, if the job asked.
	Probe *probe.Reading `json:"probe,omitempty"`
	// Notes are what to tell a user after a success: faults that the run survived, and
	// tasks that a named device could not take.
	Notes []string `json:"notes,omitempty"`
}

// Timeliness counts the frames, or samples of sound, of the output that was late most.
type Timeliness struct {
	Rate   float64 `json:"rate"` // of the source
	Frames int     `json:"frames"`
	// Late includes those that were dropped.
	Late    int `json:"late"`
	Dropped int `json:"dropped"`
	// DroppedSpans lists the first thousand runs of dropped frames.
	DroppedSpans []stream.Span `json:"dropped_spans,omitempty"`
	// WorstSeconds is the longest that a frame came after its deadline.
	WorstSeconds float64 `json:"worst_seconds"`
}

// A DeviceReport counts what one device did.
type DeviceReport struct {
	Name string `json:"name"`
	// Runs counts the tiles of tasks that it finished, without file reads.
	Runs            int     `json:"runs"`
	BusySeconds     float64 `json:"busy_seconds"`
	StartSeconds    float64 `json:"start_seconds,omitempty"`
	UploadedBytes   int     `json:"uploaded_bytes"`
	DownloadedBytes int     `json:"downloaded_bytes"`
	// PeakBytes is the most of its own memory that was in use.
	PeakBytes int `json:"peak_bytes,omitempty"`
	// CheckedRuns counts tiles of its results that were compared with the reference.
	CheckedRuns int `json:"checked_runs,omitempty"`
	Faults      int `json:"faults,omitempty"`
	// Wrong says that a check found one of its results wrong.
	Wrong bool `json:"wrong,omitempty"`
	// LostRuns counts the tiles and transfers that were under way at a fault.
	LostRuns int `json:"lost_runs,omitempty"`
	// Board is set for an FPGA.
	Board *BoardReport `json:"board,omitempty"`
}

// A BoardReport holds a board's own counts of the tiles that it finished.
type BoardReport struct {
	drivers.Counters
	Simulated bool `json:"simulated,omitempty"`
	// Traffic is all that a real bus has carried, for this job and earlier ones of its manager.
	Traffic *drivers.Traffic `json:"traffic,omitempty"`
}

// A StageReport counts the work of one stage.
type StageReport struct {
	Name        string         `json:"name"`
	Runs        map[string]int `json:"runs"` // by device
	BusySeconds float64        `json:"busy_seconds"`
}

// mostNotes limits what a long series of runs adds up to.
const mostNotes = 100

// Add counts in a later run of the same job, but for its time and frames.
// Devices and stages of one name count together.
func (r *Report) Add(run *Report) {
	r.PeakBytes, r.SpilledBytes = max(r.PeakBytes, run.PeakBytes), r.SpilledBytes+run.SpilledBytes
	r.Realtime, r.Rack = run.Realtime, r.Rack.add(run.Rack)
	for _, d := range run.Devices {
		if i := slices.IndexFunc(r.Devices, func(e *DeviceReport) bool { return e.Name == d.Name }); i >= 0 {
			r.Devices[i].add(d)
		} else {
			r.Devices = append(r.Devices, d)
		}
	}
	for _, s := range run.Stages {
		if i := slices.IndexFunc(r.Stages, func(t *StageReport) bool { return t.Name == s.Name }); i >= 0 {
			r.Stages[i].add(s)
		} else {
			r.Stages = append(r.Stages, s)
		}
	}
	for _, l := range run.Loads {
		r.Bear(l)
	}
	for _, note := range run.Notes {
		if len(r.Notes) < mostNotes && !slices.Contains(r.Notes, note) {
			r.Notes = append(r.Notes, note)
		}
	}
}

func (d *DeviceReport) add(e *DeviceReport) {
	d.Runs += e.Runs
	d.BusySeconds += e.BusySeconds
	d.StartSeconds += e.StartSeconds
	d.UploadedBytes += e.UploadedBytes
	d.DownloadedBytes += e.DownloadedBytes
	d.PeakBytes = max(d.PeakBytes, e.PeakBytes)
	d.CheckedRuns += e.CheckedRuns
	d.Faults += e.Faults
	d.LostRuns += e.LostRuns
	d.Wrong = d.Wrong || e.Wrong
	if d.Board != nil && e.Board != nil {
		d.Board.Add(e.Board.Counters)
		d.Board.Traffic = e.Board.Traffic
	}
}

func (s *StageReport) add(t *StageReport) {
	s.BusySeconds += t.BusySeconds
	for device, runs := range t.Runs {
		s.Runs[device] += runs
	}
}
