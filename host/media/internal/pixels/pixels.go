// Package pixels rearranges colour pictures on their way to a format that holds
// them otherwise: as planes or as packed pixels, and as RGB or as YUV.
//
// One goroutine uses a Change at a time.
package pixels

import (
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Change turns the pieces of one layout into those of another.
type Change struct {
	Layout stream.Layout
	// Apply gives emit what a piece has completed. emit must not keep the views.
	Apply func(piece []stream.View, emit func([]stream.View) error) error
}

// newFrame allocates the first frame of each member of a layout.
func newFrame(l stream.Layout) (views []stream.View) {
	for _, m := range l.Members {
		box := m.Type.Box()
		box[len(box)-1].Hi = 1
		views = append(views, stream.NewView(m.Type.Elem, box))
	}
	return views
}

func renumber(frame []stream.View, t int) []stream.View {
	for _, v := range frame {
		v.Box[len(v.Box)-1] = stream.Span{Lo: t, Hi: t + 1}
	}
	return frame
}

// byRow returns the change from the planes of p to l. convert gets a row of each
// plane, and the memory of each member of l from that row on.
func byRow(p video.Picture, l stream.Layout, convert func(dst, src [][]byte)) Change {
	frame := newFrame(l)
	dst, src := make([][]byte, len(frame)), make([][]byte, p.Planes)
	return Change{l, func(piece []stream.View, emit func([]stream.View) error) error {
		box := piece[p.Members[0]].Box
		for t := box[2].Lo; t < box[2].Hi; t++ {
			for y := range p.Height {
				for i, m := range p.Members {
					src[i] = stream.Row[byte](piece[m], box[0].Lo, box[1].Lo+y, t)
				}
				for i, v := range frame {
					dst[i] = v.Data[y*v.Stride[1]:]
				}
				convert(dst, src)
			}
			if err := emit(renumber(frame, t)); err != nil {
				return err
			}
		}
		return nil
	}}
}

// Pack turns planes of one size into an array whose lanes are those planes.
func Pack(p video.Picture) Change {
	l := stream.Single(stream.Array(stream.Sample(p.Depth).WithLanes(p.Planes), p.Width, p.Height, p.Frames))
	l.Tags = p.Tags
	pack := Interleave(p.Planes, LittleEndian(stream.Sample(p.Depth).Size())...)
	return byRow(p, l, func(dst, src [][]byte) { pack.Apply(dst[0], src, p.Width) })
}

// IsPacked reports whether a layout is one array whose innermost dimension holds
// the channels of a picture or a video.
func IsPacked(l stream.Layout) bool {
	dims := l.Members[0].Type.Dims
	return len(l.Members) == 1 && dims[0].Name == stream.Channels && (len(dims) == 3 || len(dims) == 4)
}

// Unpack turns such an array into planes.
func Unpack(l stream.Layout) (Change, error) {
	t := l.Members[0].Type
	sizes, names := append(t.Sizes(), 1), stream.RGBPlanes
	plane := stream.Array(t.Elem, sizes[1:4]...)
	if _, err := video.Of(stream.Single(plane)); err != nil {
		return Change{}, err
	}
	switch sizes[0] {
	case 1:
		names = stream.YUVPlanes
	case 3, 4:
	default:
		return Change{}, usage.Errorf("a picture has 1, 3 or 4 channels, not %d; write a .npy file", sizes[0])
	}
	planar := stream.Layout{Tags: slices.Clone(l.Tags)}
	for _, name := range names[:sizes[0]] {
		planar.Members = append(planar.Members, stream.Member{Name: name, Type: plane})
	}
	frame, extracts := newFrame(planar), make([]*Shuffle, sizes[0])
	for i := range extracts {
		extracts[i] = Extract(sizes[0]*t.Elem.Size(), i, LittleEndian(t.Elem.Size())...)
	}
	var packed []byte // the part of a frame that has come
	return Change{planar, func(piece []stream.View, emit func([]stream.View) error) error {
		size, at := len(frame)*len(frame[0].Data), 0
		if box := piece[0].Box; len(box) == 4 {
			at = box[3].Lo
		}
		file.Each(piece[0], func(run []byte) { packed = append(packed, run...) })
		rest := packed
		for ; len(rest) >= size; rest, at = rest[size:], at+1 {
			for i, extract := range extracts {
				extract.Apply(frame[i].Data, [][]byte{rest}, sizes[1]*sizes[2])
			}
			if err := emit(renumber(frame, at)); err != nil {
				return err
			}
		}
		packed = append(packed[:0], rest...)
		return nil
	}}, nil
}
