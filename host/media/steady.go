package media

import (
	"context"
	"math"

	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// steadySpan returns the frames to compute so that the given ones are written at a constant
// rate. It reports false unless every output can be brought to one, and then none is.
func steadySpan(ctx context.Context, links map[*writer]ffmpeg.Link, outputs int, frames stream.Span) (computed stream.Span, ok bool, _ error) {
	if len(links) < outputs || outputs == 0 {
		return computed, false, nil
	}
	for _, l := range links {
		if l.Steady == nil {
			return computed, false, nil
		}
		rate, _ := l.Steady.Float64()
		step, _ := l.Step.Float64()
		span, until := stream.Span{Hi: stream.Open}, frames.Hi
		if frames == span {
			computed = span
			continue
		}
		if until == stream.Open {
			until = frames.Lo
		}
		switch ahead, err := l.Feed.Ahead(ctx, 0, float64(until)/rate); {
		case err != nil:
			return computed, false, err
		case ahead != nil:
			span.Lo = max(int(float64(ahead.Before(float64(frames.Lo)/rate)-1)/step)-1, 0)
			if frames.Hi != stream.Open {
				span.Hi = int(float64(ahead.Before(float64(until)/rate))/step) + 2
			}
		case !Variable(l.Feed.Layout()):
			return computed, false, nil
		}
		computed = computed.Hull(span)
	}
	return computed, true, nil
}

// A steadier brings frames to a constant rate. Each time at that rate gets the
// frame that is nearest to it.
type steadier struct{ ffmpeg.Link }

// layout returns what becomes of a layout.
func (s *steadier) layout(l stream.Layout) stream.Layout {
	return l.WithRatio(stream.FrameRateTag, s.Steady).WithLength(stream.Open)
}

// before returns how many new frames come from those before a frame.
func (s *steadier) before(frame int) int {
	if frame == 0 {
		return 0
	}
	rate, _ := s.Steady.Float64()
	step, _ := s.Step.Float64()
	// The clock is sure to know one frame past those that were read.
	position := float64(frame-1)*step + min(step/2, 1)
	if n, all := s.Feed.Clock.Frames(); all && step <= 1 && float64(frame)*step > float64(n)-1e-9 {
		position = float64(n)
	}
	return int(math.Ceil((s.Feed.Clock.At(position) - 1e-6) * rate))
}

// apply passes each frame of a piece on as often as it is due, under its new numbers.
func (s *steadier) apply(piece []stream.View, write func([]stream.View) error) error {
	frames := piece[0].Box[len(piece[0].Box)-1]
	for t := frames.Lo; t < frames.Hi; t++ {
		due := s.Frames.Intersect(stream.Span{Lo: s.before(t), Hi: s.before(t + 1)})
		for n := due.Lo; n < due.Hi; n++ {
			frame := video.Cut(piece, stream.Span{Lo: t, Hi: t + 1})
			for _, v := range frame {
				v.Box[len(v.Box)-1] = stream.Span{Lo: n, Hi: n + 1}
			}
			if err := write(frame); err != nil {
				return err
			}
		}
	}
	return nil
}
