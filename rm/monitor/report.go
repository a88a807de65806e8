// Package monitor holds what the resource manager tells about a job: its plan,
// its progress, a report at the end, and a trace. It decides nothing.
package monitor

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

	Devices []*DeviceReport `json:"devices"`
	Stages  []*StageReport  `json:"stages"`
	// Notes are what to tell a user after a success: faults that the run survived, and
	// tasks that a named device could not take.
	Notes []string `json:"notes,omitempty"`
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
	// LostRuns counts the tiles and transfers that were under way at a fault.
	LostRuns int `json:"lost_runs,omitempty"`
}

// A StageReport counts the work of one stage.
type StageReport struct {
	Name        string         `json:"name"`
	Runs        map[string]int `json:"runs"` // by device
	BusySeconds float64        `json:"busy_seconds"`
}
