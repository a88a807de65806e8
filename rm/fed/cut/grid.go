package cut

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Grid cuts outputs into a row of units. The outermost dimension is cut into
// rounds, and each round into bands along an inner dimension, if it names one.
type Grid struct {
	Outputs []Output
	// Rounds is stream.Open while the outputs' lengths are.
	Rounds int
	Dim    string
	Bands  int
}

// An Output is what is wanted of one slot.
type Output struct {
	Slot    string
	Members []stream.Member
	Boxes   []stream.Box // of each member
	// Pace is its outermost positions for each round.
	Pace float64
}

// Lengths holds the outermost sizes that have been found for open slots.
type Lengths map[string]int

// Units returns the number of units, which may be stream.Open.
func (g *Grid) Units() int {
	if g.Rounds == stream.Open {
		return stream.Open
	}
	return g.Rounds * g.Bands
}

// Along names the dimension that parts neighbouring units.
func (g *Grid) Along() string {
	if g.Dim != "" {
		return g.Dim
	}
	return g.Outputs[0].Members[0].Type.Outer().Name
}

// Round returns all the units of the round that a unit is in.
func (g *Grid) Round(unit int) stream.Span {
	first := unit / g.Bands * g.Bands
	return stream.Span{Lo: first, Hi: first + g.Bands}
}

// Outer returns the outermost positions of each output that some units hold.
func (g *Grid) Outer(units stream.Span, ends Lengths) map[string]stream.Span {
	rounds, spans := units.Blocks(g.Bands), map[string]stream.Span{}
	for _, o := range g.Outputs {
		all := outer(o.Boxes[0])
		if end, ok := ends[o.Slot]; ok {
			all.Hi = min(all.Hi, end)
		}
		at := func(round int) int {
			if round >= g.Rounds {
				return all.Hi
			}
			return all.Lo + int(float64(round)*o.Pace)
		}
		spans[o.Slot] = all.Intersect(stream.Span{Lo: at(rounds.Lo), Hi: at(rounds.Hi)})
	}
	return spans
}

// Boxes returns the box of each member of each output that has anything in some
// units. If there are bands, the units lie in one round, or are whole rounds.
func (g *Grid) Boxes(units stream.Span, ends Lengths) map[string][]stream.Box {
	spans, boxes := g.Outer(units, ends), map[string][]stream.Box{}
	first := units.Lo % g.Bands
	last := min(first+units.Len(), g.Bands)
	for _, o := range g.Outputs {
		if spans[o.Slot].Empty() {
			continue
		}
		for i, m := range o.Members {
			box := slices.Clone(o.Boxes[i])
			box[len(box)-1] = spans[o.Slot]
			if d := m.Type.Dim(g.Dim); d >= 0 && d < len(box)-1 {
				all := box[d]
				box[d] = stream.Span{Lo: all.Lo + all.Len()*first/g.Bands, Hi: all.Lo + all.Len()*last/g.Bands}
			}
			boxes[o.Slot] = append(boxes[o.Slot], box)
		}
	}
	return boxes
}

// Bytes returns what some boxes of the outputs take.
func (g *Grid) Bytes(boxes map[string][]stream.Box) (n int) {
	for _, o := range g.Outputs {
		for i, box := range boxes[o.Slot] {
			n += box.Volume() * o.Members[i].Type.Elem.Size()
		}
	}
	return n
}

// Views lays those boxes out in so many bytes, in order and with no gaps.
func (g *Grid) Views(boxes map[string][]stream.Box, data []byte) map[string][]stream.View {
	views := map[string][]stream.View{}
	for _, o := range g.Outputs {
		for i, box := range boxes[o.Slot] {
			v := View(o.Members[i].Type.Elem, box, data)
			views[o.Slot], data = append(views[o.Slot], v), data[len(v.Data):]
		}
	}
	return views
}

// View lays a box out at the start of data, with no gaps.
func View(e stream.Elem, box stream.Box, data []byte) stream.View {
	stride := make([]int, len(box))
	return stream.View{Data: data[:stream.Pack(stride, box, e.Size())], Box: box, Stride: stride}
}
