package rm

import (
	"cmp"
	"fmt"
	"math"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/plan"
)

// Realtime asks for a job to keep time with its source.
type Realtime = educe.Realtime

const (
	// blockSeconds is the most sound that one cell of a real-time job holds.
	blockSeconds = 0.01
	// mostAhead limits the cells that fit within its latency.
	mostAhead = 24
	// The limits on a rate keep every deadline within what a clock can count.
	leastRate, mostRate = 1e-3, 1e9
)

// realtime returns the job's request with its rate filled in.
func (job Job) realtime() (*Realtime, error) {
	r := *job.Realtime
	for _, slot := range job.Graph.Inputs {
		if r.Rate == 0 {
			r.Rate = rateOf(slot.Layout())
		}
	}
	switch {
	case r.Rate == 0:
		return nil, plan.UsageError("a real-time job needs a rate, and no input has one; give it, as in --realtime=25")
	case r.Latency < 0 || r.Latency > time.Hour:
		return nil, plan.UsageError(fmt.Sprintf("a latency is at most an hour, not %v", r.Latency))
	case math.IsNaN(r.Rate) || r.Rate < leastRate || r.Rate > mostRate:
		return nil, plan.UsageError(fmt.Sprintf("a real-time rate is from %g to %g a second, not %g", leastRate, float64(mostRate), r.Rate))
	}
	return &r, nil
}

// shapeForTime keeps cells short. It lets as many be under way as play within the
// latency, so that slow reads and writes on a busy machine do not limit the rate.
func shapeForTime(request *plan.Request, r *Realtime) {
	request.Sizes.Stretch = max(int(r.Rate*blockSeconds), 1)
	request.Ahead = min(int(r.Rate*cmp.Or(r.Latency, educe.UsualLatency).Seconds())/request.Sizes.Stretch, mostAhead)
}

// rateOf returns the samples or frames in a second, or 0 if the tags do not say.
func rateOf(l stream.Layout) (rate float64) {
	if text, ok := l.Tag(stream.RateTag); ok {
		_, _ = fmt.Sscan(text, &rate) // a bad tag leaves 0
	} else if frames := l.Ratio(stream.FrameRateTag); frames != nil {
		rate, _ = frames.Float64()
	}
	return rate
}
