package monitor

import (
	"encoding/json"
	"time"
)

// A Total adds up the reports of the graphs that a node ran for one job.
type Total struct {
	Report *Report

	spent map[Cause]map[string]time.Duration
}

// Spent notes how long the client's own readers and writers took for the next
// report, by slot. The rest of what the node waited for them is the network's.
func (t *Total) Spent(inputs, outputs map[string]time.Duration) {
	t.spent = map[Cause]map[string]time.Duration{Source: inputs, Sink: outputs}
}

// Add counts in the JSON of the next report.
func (t *Total) Add(text json.RawMessage) {
	var run Report
	_ = json.Unmarshal(text, &run) // a node encoded it
	for i, l := range run.Loads {
		if own, ok := t.spent[l.Cause][l.Name]; ok && own.Seconds() < l.BusySeconds {
			run.Loads[i].BusySeconds = own.Seconds()
			run.Loads = append(run.Loads, Load{Cause: Network, Name: l.Name, BusySeconds: l.BusySeconds - own.Seconds(), Lanes: l.Lanes})
		}
	}
	if t.Report == nil {
		t.Report = &run
		return
	}
	r := t.Report
	r.Add(&run)
	r.Seconds, r.Frames, r.Realtime = r.Seconds+run.Seconds, run.Frames, run.Realtime
	r.SpawnedRuns++
}
