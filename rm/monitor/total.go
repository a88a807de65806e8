package monitor

import "encoding/json"

// A Total adds up the reports of the graphs that a node ran for one job.
type Total struct{ Report *Report }

// Add counts in the JSON of the next report.
func (t *Total) Add(text json.RawMessage) {
	var run Report
	_ = json.Unmarshal(text, &run) // a node encoded it
	if t.Report == nil {
		t.Report = &run
		return
	}
	r := t.Report
	r.Add(&run)
	r.Seconds, r.Frames, r.Realtime = r.Seconds+run.Seconds, run.Frames, run.Realtime
	r.SpawnedRuns++
}
