package plan

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Ref names a cell of a stored stream.
type Ref struct {
	Stream *Stream
	Cell   int
}

// Reads appends to refs the cells that a box of a step's applications reads,
// through the steps fused into it. A cell may appear more than once. Before it
// relies on a stream's length, it calls reach, which must make n outermost
// applications of the step known to exist, or their number final.
func (b *Builder) Reads(refs []Ref, s *Step, apps stream.Box, reach func(s *Step, n int) error) ([]Ref, error) {
	for _, in := range s.In {
		from := in.Stream.From
		window := in.Pattern.Map(b.spans.take(len(in.Pattern.Axes)), apps)
		if _, final := b.Lengths.Count(from); !final {
			outer := window[len(window)-1]
			samples := max(outer.Hi, 1)
			if in.Pattern.Edge.Rule == stream.Mirror {
				samples = max(samples, -outer.Lo)
			}
			if err := reach(from, stream.CeilDiv(samples, in.Stream.outerBlock())); err != nil {
				return nil, err
			}
		}
		hull := b.hull(in, window)
		switch {
		case hull.Empty():
		case from.Stage != nil:
			b.cells(in, window, hull, func(cell int) { refs = append(refs, Ref{in.Stream, cell}) })
		case !b.absent(from, b.applications(in.Stream, hull)):
			var err error
			if refs, err = b.Reads(refs, from, b.applications(in.Stream, hull), reach); err != nil {
				return nil, err
			}
		}
	}
	return refs, nil
}

// hull returns the least box of an input's stream that holds what window reads.
func (b *Builder) hull(in *Input, window stream.Box) stream.Box {
	sizes := b.Lengths.Sizes[in.Stream.ID]
	hull := b.spans.take(len(window))
	if sizes[len(sizes)-1] == 0 {
		clear(hull)
		return hull
	}
	return in.Pattern.Edge.Rule.Hull(hull, window, sizes)
}

func (b *Builder) applications(s *Stream, box stream.Box) stream.Box {
	return s.Applications(b.spans.take(len(s.From.Demand)), box)
}

// cells visits the cells of a stored input that window reads, unless they are
// absent. It reports whether any was.
func (b *Builder) cells(in *Input, window, hull stream.Box, visit func(cell int)) (gaps bool) {
	stage := in.Stream.From.Stage
	indexes := stage.indexes(b.applications(in.Stream, hull))
	at := b.ints.take(len(indexes))
	wraps := in.Pattern.Edge.Rule == stream.Wrap && !slices.Equal(window, hull)
	for ok := indexes.First(at); ok; ok = indexes.Next(at) {
		switch cell := stage.number(at); {
		case wraps && !b.wrapsOnto(in, window, at):
		case b.cellAbsent(stage, cell):
			gaps = true
		default:
			visit(cell)
		}
	}
	return gaps
}

// wrapsOnto reports whether a window that wraps reads the cell at an index. Its
// hull also holds the cells between its two ends.
func (b *Builder) wrapsOnto(in *Input, window stream.Box, at []int) bool {
	s := in.Stream
	for d, a := range s.Pattern.Axes {
		if a.Block.Num == 0 {
			continue
		}
		first, second := stream.Wrap.Sources(window[d], b.Lengths.Sizes[s.ID][d])
		i, pitch := stream.Span{Lo: at[a.Order], Hi: at[a.Order] + 1}, s.From.Stage.Cell[a.Order]
		if first.Blocks(a.Extent).Blocks(pitch).Intersect(i).Empty() && second.Blocks(a.Extent).Blocks(pitch).Intersect(i).Empty() {
			return false
		}
	}
	return true
}
