package ffmpeg

import (
	"context"
	"math"
	"slices"
)

// An index lists the frames at the start of a file, from its packets alone.
type index struct {
	stamps, keys []int64 // of the frames, and of the packets where decoding can start
	all          bool
}

// A seek starts decoding at a frame.
type seek struct {
	key float64 // the time of the key frame before it
	pts int64
}

// newIndex returns nil for packets that may not be one frame each.
func newIndex(packets []packet, all bool) *index {
	x := &index{stamps: timestamps(packets, all), all: all}
	for _, p := range packets {
		if p.PTS == nil {
			return nil
		}
		if p.Flags != "" && p.Flags[0] == 'K' {
			x.keys = append(x.keys, *p.PTS)
		}
	}
	slices.Sort(x.keys)
	if len(x.keys) == 0 || len(x.stamps) == 0 || x.keys[0] > x.stamps[0] || len(slices.Compact(slices.Clone(x.stamps))) < len(x.stamps) {
		return nil
	}
	return x
}

// indexed reports whether the file can say where each frame is.
func (f *Feed) indexed() bool {
	// These codecs have packets that hold no frame, or two. So has H.264 that is coded by field.
	codec := f.head.video().Codec
	uneven := slices.Contains([]string{"vp8", "mpeg4", "vc1", "wmv3"}, codec) || codec == "h264" && interlaced(f.format)
	return f.head.is("mov", "matroska") && !f.keep && !uneven
}

// Ahead returns a clock that knows, without decoding, the given number of frames
// and those up to a time, or all that there are. It is nil if the file cannot tell.
func (f *Feed) Ahead(ctx context.Context, frames int, until float64) (*Clock, error) {
	if !f.indexed() {
		return nil, nil
	}
	if f.index == nil {
		f.index = newIndex(f.head.Packets, len(f.head.Packets) < headPackets)
	}
	for packets := max(float64(frames), until/f.Clock.period) + 4*reordering; f.index != nil; packets *= 2 {
		c := f.Clock.with(f.index.stamps, f.index.all)
		if n := len(f.index.stamps); f.index.all || n > frames && c.Before(until) < n-1 {
			return c, nil
		}
		asked := int(min(packets, math.MaxInt32))
		p, err := ask(ctx, f.in, "packet=pts,flags", asked)
		if err != nil {
			return nil, err
		}
		f.index = newIndex(p.Packets, len(p.Packets) < asked)
	}
	return nil, nil
}

// Skip comes before Next, and says that no frame before first will be looked at.
// If the file can seek, those are not decoded: Next leaves their memory as it is,
// or with blank, fills it with zeros.
func (f *Feed) Skip(ctx context.Context, first int, blank bool) error {
	if ahead, err := f.Ahead(ctx, first, 0); ahead == nil {
		return err
	}
	x := f.index
	first = min(first, len(x.stamps)-1)
	after, _ := slices.BinarySearch(x.keys, x.stamps[first]+1)
	if x.keys[after-1] <= x.stamps[0] || !f.startsAs(x) {
		return nil
	}
	at := &seek{float64(x.keys[after-1])*f.Clock.tick + 1e-6, x.stamps[first]}
	if err := f.restart(ctx, at); err == nil && f.Check() == nil && len(f.log.times) > 0 && f.log.times[0] == at.pts {
		f.skip, f.blank, f.Clock = first, blank, f.Clock.with(x.stamps[:first], false)
		return nil
	}
	return f.restart(ctx, nil) // the key frame was not one that decoding can start from
}

// startsAs reports whether the first frame that was decoded is the index's first.
func (f *Feed) startsAs(x *index) bool {
	return math.Abs(f.began-float64(x.stamps[0])*f.Clock.tick) < max(f.Clock.tick, 2e-6)
}

func (f *Feed) restart(ctx context.Context, at *seek) error {
	if err := f.start(at, asY4M); err != nil {
		return err
	}
	_, err := f.open(ctx, at)
	return err
}
