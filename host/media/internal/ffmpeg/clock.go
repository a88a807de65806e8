package ffmpeg

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"slices"
	"sort"
	"sync"

	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Clock gives the times of a video's frames, in seconds after the first.
type Clock struct {
	rate    *big.Rat   // frames a second; the mean, if it varies
	period  float64    // of a frame at that rate
	tick    float64    // the unit of timestamps
	untimed bool       // the file has no timestamps
	uneven  bool       // the first frames do not keep to the rate
	slowest float64    // the longest gap among those, if the rate really varies
	ends    [2]float64 // of the video and of the file, as far as the file says

	mu    sync.Mutex
	first int64 // the timestamp of frame 0
	times []float64
	ended bool
}

// RateOf returns the frames a second of a video, which are 25 if it does not say.
func RateOf(tags []string) *big.Rat {
	return cmp.Or(stream.Layout{Tags: tags}.Ratio(stream.FrameRateTag), big.NewRat(25, 1))
}

func float(r *big.Rat) float64 {
	x, _ := r.Float64()
	return x
}

// reordering is the most packets by which a frame comes out of its turn.
const reordering = 32

// timestamps returns those of the frames in packets, in order. Unless the packets
// are all that there are, it leaves out the last, since others may lie among them.
func timestamps(packets []packet, all bool) (stamps []int64) {
	// AVI has only the times of decoding, and a broadcast may leave some out.
	decoding := slices.ContainsFunc(packets, func(p packet) bool { return p.PTS == nil })
	for _, p := range packets {
		switch {
		case decoding && p.DTS == nil:
			return nil
		case p.discarded():
		case decoding:
			stamps = append(stamps, *p.DTS)
		default:
			stamps = append(stamps, *p.PTS)
		}
	}
	if slices.Sort(stamps); all {
		return stamps
	}
	return stamps[:max(len(stamps)-reordering, 0)]
}

// discarded reports whether an edit list hides the packet's frame.
func (p packet) discarded() bool { return len(p.Flags) > 1 && p.Flags[1] == 'D' }

func newClock(head *probe, format video.Format) *Clock {
	c := &Clock{tick: float64(head.video().Tick)}
	c.ends[1] = float64(head.Format.Start + head.Format.Duration - head.video().Start)
	if head.is("mov") {
		c.ends[0] = float64(head.video().Duration)
	}
	c.setRate(RateOf(format.Tags))
	if whole := math.Round(1.001 / c.period); math.Abs(whole*c.period-1.001) < 1e-5 {
		c.setRate(big.NewRat(int64(whole)*1000, 1001)) // which ffmpeg misses in Matroska
	}
	stamps := slices.Compact(timestamps(head.Packets, len(head.Packets) < headPackets))
	c.untimed = head.is("h264", "hevc", "vvc", "mpegvideo", "m4v", "h261", "h263", "vc1", "obu", "av1", "mjpeg")
	if c.untimed || len(stamps) < 2 {
		return c
	}
	shortest, longest := math.Inf(1), 0.0
	for n := 1; n < len(stamps); n++ {
		gap := float64(stamps[n]-stamps[n-1]) * c.tick
		shortest, longest = min(shortest, gap), max(longest, gap)
		c.uneven = c.uneven || !c.near(n, float64(stamps[n]-stamps[0])*c.tick)
	}
	if c.uneven && longest > 1.4*shortest {
		c.slowest = longest
	}
	mean := float64(stamps[len(stamps)-1]-stamps[0]) * c.tick / float64(len(stamps)-1)
	if c.uneven && math.Abs(mean/c.period-1) > 0.02 {
		c.setRate(milliRate(mean))
	}
	return c
}

func milliRate(period float64) *big.Rat {
	return big.NewRat(int64(min(max(math.Round(1000/period), 1), 1e9)), 1000)
}

func (c *Clock) setRate(rate *big.Rat) { c.rate, c.period = rate, 1/float(rate) }

// near reports whether only rounding keeps a time from being that of frame n at an even rate.
func (c *Clock) near(n int, t float64) bool {
	return math.Abs(t-float64(n)*c.period) < min(max(1.01*c.tick, 1e-5), 0.4*c.period)
}

// retag returns tags that give the clock's rate, and say if it varies.
func (c *Clock) retag(tags []string) []string {
	text := func(r *big.Rat) string { return fmt.Sprintf("%v:%v", r.Num(), r.Denom()) }
	if tags = withTag(tags, stream.FrameRateTag, text(c.rate)); c.slowest > 0 {
		tags = append(tags, video.VariableTag+text(milliRate(c.slowest)))
	}
	return tags
}

// with returns a clock like c that has been told of other frames.
func (c *Clock) with(stamps []int64, ended bool) *Clock {
	other := &Clock{rate: c.rate, period: c.period, tick: c.tick, untimed: c.untimed, uneven: c.uneven, slowest: c.slowest, ends: c.ends}
	other.add(stamps, ended)
	return other
}

// add takes the timestamps of the next frames, and whether those are the last.
func (c *Clock) add(stamps []int64, ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, pts := range stamps {
		n := len(c.times)
		if n == 0 {
			c.first = pts
		}
		t := float64(pts-c.first) * c.tick
		if c.untimed || !c.uneven && c.near(n, t) {
			t = float64(n) * c.period
		}
		if n > 0 && t <= c.times[n-1] {
			t = c.times[n-1] + min(max(c.tick, 1e-3), c.period)
		}
		c.times = append(c.times, t)
	}
	c.ended = ended
}

// At returns the time of a position, which may lie between two frames. Past what
// is known, time goes on at the rate.
func (c *Clock) At(position float64) float64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := len(c.times) - 1
	if n := int(position); n < last {
		return c.times[n] + (position-float64(n))*(c.times[n+1]-c.times[n])
	}
	if last < 0 {
		return position * c.period
	}
	period := c.period
	switch own, all := c.ends[0]-c.times[last], c.ends[1]-c.times[last]; {
	case !c.ended || !c.uneven || last == 0:
	case own > c.tick/2:
		period = own
	case all > c.tick/2:
		period = min(c.times[last]-c.times[last-1], all)
	}
	return c.times[last] + (position-float64(last))*period
}

// Frames returns how many frames are known, and whether those are all.
func (c *Clock) Frames() (int, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.times), c.ended
}

// Before returns how many of the known frames start before a time.
func (c *Clock) Before(t float64) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return sort.SearchFloat64s(c.times, t)
}
