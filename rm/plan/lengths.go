package plan

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Lengths is what one run knows so far of how long its streams are. A feed
// reveals its length as it is read, and that travels down the graph.
type Lengths struct {
	// Sizes holds the sizes of each stream. The outermost stays open until the
	// end is known.
	Sizes [][]int

	steps   []length
	growing []*Step
}

// An Ended reader has an open outermost dimension, whose end has been found.
type Ended interface{ End() int }

type length struct {
	count  int  // outermost applications known to exist
	final  bool // there are no more
	pacers []*Input
}

func (in *Input) outer() *stream.Axis { return &in.Pattern.Axes[len(in.Pattern.Axes)-1] }

// pacers returns the inputs that move along with the outermost applications.
func (s *Step) pacers() []*Input {
	return slices.DeleteFunc(slices.Clone(s.In), func(in *Input) bool { return !s.pacedBy(in) })
}

func (s *Step) pacedBy(in *Input) bool {
	return in.outer().Block.Num > 0 && in.outer().Order == len(s.Call.Space)-1
}

// Lengths returns what is known before anything is read.
func (p *Plan) Lengths() (*Lengths, error) {
	l := &Lengths{steps: make([]length, len(p.Steps))}
	for _, s := range p.Streams {
		l.Sizes = append(l.Sizes, s.Type.Sizes())
	}
	for _, s := range p.Steps {
		n := length{count: s.Call.Space[len(s.Call.Space)-1], final: true, pacers: s.pacers()}
		switch {
		case n.count != stream.Open:
		case s.Role == Feed:
			n.count, n.final = 0, false
		case slices.ContainsFunc(n.pacers, func(in *Input) bool { return in.like.Type.Outer().Size == stream.Open }):
			l.growing = append(l.growing, s)
		}
		if l.steps[s.ID] = n; s.ends != nil {
			l.set(s, s.ends.End(), true)
		}
	}
	return l, l.spread()
}

// Count returns how many outermost applications of a step are known to exist,
// and whether that is all.
func (l *Lengths) Count(s *Step) (int, bool) { return l.steps[s.ID].count, l.steps[s.ID].final }

// known returns how many outermost samples of a stream are known to exist.
func (l *Lengths) known(s *Stream) int {
	if n := l.steps[s.From.ID]; !n.final {
		return n.count * s.outerBlock()
	}
	return l.Sizes[s.ID][len(s.Type.Dims)-1]
}

// Grow records that an open feed has given count positions in all.
func (l *Lengths) Grow(feed *Step, count int, ended bool) error {
	l.set(feed, count, ended)
	return l.spread()
}

func (l *Lengths) set(s *Step, count int, final bool) {
	l.steps[s.ID].count, l.steps[s.ID].final = count, final
	if final && count != stream.Open {
		for _, out := range s.Out {
			l.Sizes[out.ID][len(out.Type.Dims)-1] = count * out.outerBlock()
		}
	}
}

// spread gives each growing step the length of its pacers, which must agree.
func (l *Lengths) spread() error {
	for _, s := range l.growing {
		least, most, final := stream.Open, 0, true
		for _, in := range l.steps[s.ID].pacers {
			n := in.outer().Count(l.known(in.like))
			if n == stream.Open {
				continue // an endless stream goes with any length
			}
			least, most = min(least, n), max(most, n)
			final = final && l.steps[in.like.From.ID].final
		}
		if short := l.endsEarly(l.steps[s.ID].pacers, most); short != nil {
			unit := "frames"
			if short.Type.Outer().Name != "t" {
				unit = "samples"
			}
			return fmt.Errorf("%s: the inputs of %s differ in length: one ends after %d %s, and another goes on", s.At, s.Name, l.known(short), unit)
		}
		l.set(s, least, final)
	}
	return nil
}

// endsEarly returns a pacer that has ended with fewer than most applications, or
// with fewer samples than another that takes the same steps. It is nil if all agree.
func (l *Lengths) endsEarly(pacers []*Input, most int) *Stream {
	for _, in := range pacers {
		n := l.known(in.like)
		if l.steps[in.like.From.ID].final && (in.outer().Count(n) < most || slices.ContainsFunc(pacers, func(other *Input) bool {
			return other.outer().Block == in.outer().Block && l.known(other.like) > n && l.known(other.like) != stream.Open
		})) {
			return in.like
		}
	}
	return nil
}

// Lagging returns the feed to read next to learn more of a step whose length is
// not final.
func (l *Lengths) Lagging(s *Step) *Step {
	for s.Role != Feed && s.Role != Read {
		pacers, least := l.steps[s.ID].pacers, stream.Open
		for _, in := range pacers {
			if n := in.outer().Count(l.known(in.like)); n < least && !l.steps[in.like.From.ID].final {
				s, least = in.like.From, n
			}
		}
	}
	return s
}

// checkGrowing refuses the patterns that need the end of a feed before its start.
func (l *Lengths) checkGrowing(s *Step) error {
	for _, in := range s.In {
		a, outer := in.outer(), len(s.Call.Space)-1
		wraps := in.Pattern.Edge.Rule == stream.Wrap && (!s.pacedBy(in) || a.Map(stream.Span{Hi: 1}) != stream.Span{Hi: 1})
		turns := a.Block.Num != 0 && a.Order != outer && s.Call.Space[a.Order] == stream.Open
		if !l.steps[in.Stream.From.ID].final && (wraps || turns) {
			return usage("%s: %s wraps or transposes %s, whose length is not known in advance; give the input as a file", s.At, s.Name, in.Stream.Type.Outer().Name)
		}
	}
	return nil
}
