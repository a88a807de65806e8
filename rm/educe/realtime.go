package educe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/monitor"
	"github.com/accelnode/accelnode/rm/plan"
)

// Realtime asks for a job to keep time with its source.
type Realtime struct {
	// Rate is the frames or samples of the source in a second. The default is
	// the rate in the tags of the first input that has one.
	Rate float64 `json:"rate,omitempty"`
	// Latency is how long after its time a frame is due. The default is 100 ms, or
	// three frames if that is more.
	Latency time.Duration `json:"latency,omitempty"`
	// Drop leaves out the frames that would be late, and does none of their work.
	// Writers are then told of an open length, and get the other frames with no gaps.
	Drop bool `json:"drop,omitempty"`
}

// UsualLatency is the default for Realtime.Latency, unless usualFrames take longer.
const UsualLatency = 100 * time.Millisecond

const (
	usualFrames = 3
	// judgedAfter is how many cells are measured before the rate is judged again.
	judgedAfter = 12
	// mostSpans limits the list of dropped frames in a report.
	mostSpans = 1000
)

// A timetable holds the deadlines of a real-time job. Its clock starts when the
// first frame is delivered. Each frame's work starts one frame before its time, and
// is due the latency after it. Times are measured along the source, from position 0.
type timetable struct {
	zero time.Time // when the clock was at 0; unset until the first delivery
	due  time.Time // of the cell that is being issued
	// Frames before decided have been dropped or kept, in every output alike.
	decided  time.Duration
	dropping bool
	warned   bool
	early    bool // the engine waits for a frame's time
}

// A timing is what one sink has seen of its deadlines.
type timing struct {
	monitor.Timeliness
	underWay int           // cells that are not dropped
	pace     time.Duration // between their deliveries, when it has work
	alone    time.Duration // from issue to delivery, at best lately
	latest   time.Time     // delivery
}

// span returns when a cell of a sink begins and ends on the source's clock.
func (e *engine) span(s *plan.Stage, box stream.Box) (begin, end time.Duration) {
	at := func(position int) time.Duration {
		return time.Duration(s.Source(position) / e.Realtime.Rate * float64(time.Second))
	}
	return at(box[len(box)-1].Lo), at(box[len(box)-1].Hi)
}

// keepTime waits until a sink's next cell may start, and sets its deadline. If
// that cannot be met and late frames are dropped, it passes over the cell.
func (e *engine) keepTime(p *port) (dropped bool, err error) {
	if e.Realtime == nil || !p.stage.Timed() {
		return false, nil
	}
	t, s := &e.timetable, p.stage
	box := s.Box(make(stream.Box, len(s.Cell)), p.issued)
	if box.Empty() {
		return false, nil
	}
	outer, asked := &box[len(box)-1], time.Now()
	if err := e.reach(s.Root, outer.Hi); err != nil {
		return false, err
	}
	waited := time.Since(asked)
	count, _ := e.lengths.Count(s.Root)
	if outer.Hi = min(outer.Hi, count); outer.Empty() {
		return false, nil
	}
	begin, end := e.span(s, box)
	if err := e.waitUntil(func() bool { return !t.zero.IsZero() || p.underWay == 0 }); err != nil {
		return false, err
	}
	latency := cmp.Or(e.Realtime.Latency, max(UsualLatency, usualFrames*(end-begin)))
	if t.zero.IsZero() {
		t.due = time.Now().Add(latency)
		return false, nil
	}
	t.due = t.zero.Add(begin + latency)
	start := t.zero.Add(begin - (end - begin))
	// A frame that can start no sooner is always kept, however slow the job is.
	prompt := time.Now().Before(start) || waited > (end-begin)/2
	if waited > (end-begin)/2 && time.Until(t.due) < p.alone {
		t.zero = time.Now().Add(-begin) // a live source that has fallen behind may never catch up
	}
	if err := e.sleepUntil(start); err != nil {
		return false, err
	}
	if e.Realtime.Drop && begin >= t.decided {
		hopeless := time.Until(t.due) < p.alone+time.Duration(p.underWay)*p.pace+p.pace/2
		t.decided, t.dropping = end, hopeless && (p.underWay > 0 || !prompt)
	}
	if !t.dropping {
		return false, nil
	}
	j := e.newJob(delivering, s)
	j.box, j.dropped = box, true
	return true, e.enqueue(p, j)
}

// sleepUntil handles what happens until a time.
func (e *engine) sleepUntil(then time.Time) error {
	if !time.Now().Before(then) {
		return nil
	}
	e.early = true
	defer func() { e.early = false }()
	defer time.AfterFunc(time.Until(then), func() { e.post(nil, func() {}) }).Stop()
	return e.waitUntil(func() bool { return !time.Now().Before(then) })
}

// clockIn notes that a cell of a timed sink is no longer under way.
func (e *engine) clockIn(p *port, j *job) {
	if !j.dropped {
		p.underWay--
	}
	frames := j.box[len(j.box)-1]
	if j.void || !p.stage.EndsFrame(j.box) {
		return
	}
	p.Frames += frames.Len()
	if j.dropped {
		p.Late, p.Dropped = p.Late+frames.Len(), p.Dropped+frames.Len()
		if n := len(p.DroppedSpans); n > 0 && p.DroppedSpans[n-1].Hi == frames.Lo {
			p.DroppedSpans[n-1].Hi = frames.Hi
		} else if n < mostSpans {
			p.DroppedSpans = append(p.DroppedSpans, frames)
		}
		return
	}
	now := j.batches[0].Start.Add(j.batches[0].Busy)
	took := min(now.Sub(j.issued), now.Sub(p.latest))
	if p.latest = now; e.zero.IsZero() {
		begin, _ := e.span(p.stage, j.box)
		e.zero = now.Add(-begin)
		return
	}
	if p.pace == 0 {
		p.pace, p.alone = took, now.Sub(j.issued)
	}
	p.pace += (took - p.pace) / 8
	p.alone = min(p.alone+p.alone/32, now.Sub(j.issued))
	if late := now.Sub(j.due); late > 0 {
		p.Late, p.WorstSeconds = p.Late+frames.Len(), max(p.WorstSeconds, late.Seconds())
	}
	if p.issued >= judgedAfter && p.issued < 2*judgedAfter {
		e.judgeRate()
	}
}

// judgeRate warns, once, if the measured costs say that the rate cannot be met.
func (e *engine) judgeRate() {
	if e.Realtime == nil || e.warned {
		return
	}
	part, of := 1.0, "this machine"
	if e.Share != nil {
		part, of = e.Share.Part(), "the user's share of this node"
	}
	load := e.placer.Load(e.Realtime.Rate) / part
	if e.warned = load > 1; !e.warned {
		return
	}
	outcome := "late"
	if e.Realtime.Drop {
		outcome = "dropped"
	}
	text := fmt.Sprintf("a rate of %.5g a second cannot be met: %s can do about %.3g, so frames will be %s", e.Realtime.Rate, of, e.Realtime.Rate/load, outcome)
	if e.Warn != nil {
		e.Warn(text)
	} else {
		e.note("%s", text)
	}
}

// timeliness returns the counts of the output that was late most.
func (e *engine) timeliness() *monitor.Timeliness {
	worst := &monitor.Timeliness{}
	for _, p := range e.ports {
		if p != nil && p.Frames > 0 && (worst.Frames == 0 || p.Late > worst.Late) {
			worst = &p.Timeliness
		}
	}
	worst.Rate = e.Realtime.Rate
	return worst
}

// gapless is a writer that closes the gaps where frames were dropped.
type gapless struct {
	graph.Writer
	end, missing int
	started      bool
	piece        []stream.View
}

func (g *gapless) Begin(layout stream.Layout) error {
	return g.Writer.Begin(layout.WithLength(stream.Open))
}

func (g *gapless) Write(ctx context.Context, piece []stream.View) error {
	frames := piece[0].Box[len(piece[0].Box)-1]
	if g.started {
		g.missing += max(frames.Lo-g.end, 0)
	}
	g.started, g.end, g.piece = true, frames.Hi, append(g.piece[:0], piece...)
	for i := range g.piece {
		box := slices.Clone(g.piece[i].Box)
		box[len(box)-1].Lo -= g.missing
		box[len(box)-1].Hi -= g.missing
		g.piece[i].Box = box
	}
	return g.Writer.Write(ctx, g.piece)
}
