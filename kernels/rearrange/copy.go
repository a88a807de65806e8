package rearrange

import (
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

func reference(c *task.Call, t *task.Tile) error {
	copyTile(c, t, move.Sheet.Plain)
	return nil
}

// copyTile gives each application the sample that it reads within an input's bounds.
func copyTile(c *task.Call, t *task.Tile, copySheet func(move.Sheet)) {
	for i := range t.In {
		p := part{c.Reads[i], c.In[i], t.In[i], t.Out[0]}
		// A sheet's second dimension is the one that walks the input's rows, if that is not its first.
		down := max(p.Axes[0].Order, 1)
		sheets := 1
		for d := range t.Box {
			if n := p.apps(d).Len(); n == 0 || d != 0 && d != down {
				sheets *= n
			}
		}
		for n := range sheets {
			copySheet(p.sheet(down, n))
		}
	}
}

// A part is what one input gives to a tile.
type part struct {
	stream.Pattern
	of      stream.Type
	in, out stream.View
}

// apps returns the applications along a dimension that read within the input.
func (p *part) apps(d int) stream.Span {
	if p.Edge.Rule != stream.Constant {
		return p.out.Box[d]
	}
	return p.out.Box[d].Intersect(stream.Span{Lo: -p.Axes[d].Origin, Hi: p.of.Dims[d].Size - p.Axes[d].Origin})
}

// sheet returns sheet n of those that span dimensions 0 and down.
func (p *part) sheet(down, n int) move.Sheet {
	s := move.Sheet{To: p.out.Data, From: p.in.Data, Size: p.out.Stride[0], Height: 1}
	for d, a := range p.Axes {
		apps, step := p.apps(a.Order), a.Block.Num*p.in.Stride[d]
		at := apps.Lo
		switch a.Order {
		case 0:
			s.Width, s.Step = apps.Len(), step
		case down:
			s.Height, s.FromRow, s.ToRow = apps.Len(), step, p.out.Stride[down]
		default:
			at, n = at+n%apps.Len(), n/apps.Len()
		}
		s.Start += (a.At(at, 0) - p.in.Box[d].Lo) * p.in.Stride[d]
		s.To = s.To[(at-p.out.Box[a.Order].Lo)*p.out.Stride[a.Order]:]
	}
	return s
}
