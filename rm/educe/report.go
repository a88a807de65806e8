package educe

import (
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

func newReport(p *plan.Plan) *monitor.Report {
	r := &monitor.Report{}
	for _, s := range p.Stages {
		r.Stages = append(r.Stages, &monitor.StageReport{Name: s.Name(), Runs: map[string]int{}})
	}
	return r
}

func (e *engine) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(e.report.Notes, note) {
		e.report.Notes = append(e.report.Notes, note)
	}
}

// account adds a finished job to the cost model, the report and the trace.
func (e *engine) account(j *job) {
	var busy time.Duration
	for i := range j.batches {
		switch b := &j.batches[i]; {
		case b.Err == nil:
			busy += b.Busy
		case j.unit != nil && j.kind != checking:
			j.unit.report.LostRuns++
		}
	}
	if e.Trace != nil {
		e.trace(j)
	}
	if j.void {
		busy = 0
	}
	if j.downloads > 0 && busy > 0 {
		// The cells that are checked still come down alone, and so measure the bus.
		moving := min(j.unit.Download.Predict(j.downloads), busy/2)
		busy, j.unit.moving = busy-moving, j.unit.moving+moving
		j.unit.report.BusySeconds += moving.Seconds()
	}
	if j.offer.Device != nil {
		j.offer.Settle(busy)
	}
	if j.void || len(j.batches) == 0 {
		return
	}
	u := j.unit
	switch j.kind {
	case computing:
		u.runs[j.stage.ID] += len(j.batches)
		u.busy[j.stage.ID] += busy
		u.streamedUp, u.streamedDown = u.streamedUp+j.builder.Uploaded, u.streamedDown+j.builder.Downloaded
		u.moved(j.builder.Uploaded, j.builder.Downloaded+j.downloads)
		if u.ID != 0 && len(j.batches) == 1 {
			u.Launch.Observe(max(j.ended.Sub(j.batches[0].Start)-busy, 0), 1)
		}
	case checking:
		j.subject.report.CheckedRuns += len(j.batches)
		u.checking += busy
	case uploading:
		u.Upload.Observe(busy, j.made[0].cell.Size)
		u.moving += busy
		u.moved(j.made[0].cell.Size, 0)
	case downloading:
		u.Download.Observe(busy, j.made[0].cell.Size)
		u.moving += busy
		u.moved(0, j.made[0].cell.Size)
	default:
	}
	seconds := float64(busy) / float64(time.Second)
	if u != nil {
		u.report.BusySeconds += seconds
	}
	if j.kind != checking && j.kind != uploading && j.kind != downloading {
		e.report.Stages[j.stage.ID].BusySeconds += seconds
	}
}

func (u *unit) moved(up, down int) {
	u.report.UploadedBytes += up
	u.report.DownloadedBytes += down
	if u.seat != nil && up+down > 0 {
		u.seat.Moved(up, down)
	}
}

func (e *engine) trace(j *job) {
	name := map[jobKind]string{checking: "check ", uploading: "upload ", downloading: "download "}[j.kind] + j.stage.Name()
	track := name
	if j.unit != nil {
		track = j.unit.Info.Name
	}
	for i := range j.batches {
		if b := &j.batches[i]; b.Err == nil {
			e.Trace.Span(track, b.Lane, name, j.box.String(), b.Start, b.Busy)
		}
	}
}

// firstOutput returns the sink that measures progress. For a list made from frames,
// that is the one that joins its pieces.
func (e *engine) firstOutput() *plan.Stage {
	first := e.Plan.Sinks[slices.IndexFunc(e.Plan.Sinks, func(s *plan.Stage) bool { return s.Root.Role == plan.Write })]
	if join := first.Root.Join; join != nil && join.Stage.Paced() {
		return join.Stage
	}
	return first
}

// progress notes that the first output is delivered up to an outermost position.
func (e *engine) progress(sink *plan.Step, position int) {
	frames := sink.Demand[len(sink.Demand)-1]
	if count, final := e.lengths.Count(sink); final {
		frames.Hi = min(frames.Hi, count)
	}
	now := monitor.Progress{Done: position - frames.Lo}
	if frames.Hi != stream.Open {
		now.Total = frames.Len()
	}
	if e.report.Frames = now.Done; e.Progress != nil {
		e.Progress(now)
	}
	e.recruit(now.Done, now.Total)
}

func (e *engine) finishReport() *monitor.Report {
	r := e.report
	r.Seconds, r.SpilledBytes = time.Since(e.started).Seconds(), e.store.Spills()
	r.PeakBytes = e.store.Peak(mem.Host) + e.Plan.CPU.Lanes*e.Plan.CPU.Scratch
	if e.Realtime != nil {
		r.Realtime = e.timeliness()
	}
	for _, u := range e.units {
		if u.State == place.Idle || u.State == place.Starting && u.Faults == 0 {
			continue
		}
		for stage, runs := range u.runs {
			if u.report.Runs += runs; runs > 0 {
				r.Stages[stage].Runs[u.Info.Name] = runs
			}
		}
		if u.Info.Board != nil {
			u.reportBoard()
		} else if u.ID != 0 {
			u.report.PeakBytes = e.store.Peak(u.ID) + u.Fit.Lanes*u.Fit.Scratch
		}
		r.Devices = append(r.Devices, u.report)
	}
	e.reportLoads()
	return r
}
