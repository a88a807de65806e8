package wire

import (
	"iter"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// Bytes returns plain bytes as views to send or receive.
func Bytes(b []byte) []stream.View {
	return []stream.View{{Data: b, Box: stream.BoxOf(len(b)), Stride: []int{1}}}
}

// MaxRank is the most members, and dimensions of each, that a node takes in a
// layout outside a graph.
const MaxRank = 64

// CheckLayout is stream.Layout.Check for a layout from a peer, which may be vast.
func CheckLayout(l stream.Layout) error {
	if len(l.Members) > MaxRank || slices.ContainsFunc(l.Members, func(m stream.Member) bool { return len(m.Type.Dims) > MaxRank }) {
		return Errorf(ErrUsage, "a layout has at most %d members, of at most %[1]d dimensions", MaxRank)
	}
	if err := l.Check(); err != nil {
		return Errorf(ErrUsage, "the layout is wrong: %v", err)
	}
	return nil
}

// Boxes returns the box of each view.
func Boxes(views []stream.View) []stream.Box {
	boxes := make([]stream.Box, len(views))
	for i, v := range views {
		boxes[i] = v.Box
	}
	return boxes
}

// Unpack returns views of the samples of a call: a box of each of the members.
// It is an error unless the boxes take exactly that data.
func Unpack(data []byte, members []stream.Member, boxes []stream.Box) ([]stream.View, error) {
	wrong := func() error {
		return Errorf(ErrUsage, "the boxes %v do not describe the %d bytes of their call", boxes, len(data))
	}
	if len(boxes) != len(members) {
		return nil, wrong()
	}
	views, rest := make([]stream.View, len(boxes)), data
	for i, box := range boxes {
		t := members[i].Type
		if len(box) != len(t.Dims) {
			return nil, wrong()
		}
		size := t.Elem.Size()
		for _, s := range box {
			if s.Lo < 0 || s.Empty() || s.Hi > stream.Open || s.Len() > len(rest)/size {
				return nil, wrong()
			}
			size *= s.Len()
		}
		views[i] = stream.View{Data: rest[:size], Box: box, Stride: make([]int, len(box))}
		stream.Pack(views[i].Stride, box, t.Elem.Size())
		rest = rest[size:]
	}
	if len(rest) > 0 {
		return nil, wrong()
	}
	return views, nil
}

// AppendPacked appends the samples of views as they travel.
func AppendPacked(data []byte, views []stream.View) []byte {
	for run := range Runs(views...) {
		data = append(data, run...)
	}
	return data
}

// Claim takes the bytes of all of a layout from room, if they fit.
func Claim(room *int, l stream.Layout) bool {
	var bytes float64 // which an open dimension cannot overflow
	for _, m := range l.Members {
		size := float64(m.Type.Elem.Size())
		for _, d := range m.Type.Dims {
			size *= float64(d.Size)
		}
		bytes += size
	}
	fits := bytes <= float64(*room)
	if fits {
		*room -= int(bytes)
	}
	return fits
}

// PackedSize returns the bytes that views take on the wire.
func PackedSize(views []stream.View) (n int) {
	for _, v := range views {
		n += v.Box.Volume() * v.Stride[0]
	}
	return n
}

// Runs yields the memory of views in row-major order, in as few slices as their
// strides allow.
func Runs(views ...stream.View) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, v := range views {
			if v.Box.Empty() {
				continue
			}
			size, joined := v.Stride[0], 0
			for ; joined < len(v.Box) && (v.Stride[joined] == size || v.Box[joined].Len() == 1); joined++ {
				size *= v.Box[joined].Len()
			}
			at := make([]int, len(v.Box))
			for ok := v.Box.First(at); ok; ok = v.Box[joined:].Next(at[joined:]) {
				if !yield(v.Data[v.Offset(at...):][:size]) {
					return
				}
			}
		}
	}
}
