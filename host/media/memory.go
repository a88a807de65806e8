package media

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// A Memory holds streams in memory, each packed in row-major order from the
// origin. It is a graph.Reader, and a graph.Writer that keeps what it is given.
// The zero value is ready to be written.
type Memory struct {
	layout stream.Layout
	data   [][]byte
}

// NewMemory returns zeroed streams, to be filled through View. It panics if a
// dimension is open.
func NewMemory(l stream.Layout) *Memory {
	m := &Memory{layout: l}
	for _, member := range l.Members {
		if slices.Contains(member.Type.Sizes(), stream.Open) {
			panic(fmt.Sprintf("media: memory cannot hold %v, which has no end", member.Type))
		}
		m.data = append(m.data, stream.NewView(member.Type.Elem, member.Type.Box()).Data)
	}
	return m
}

// Layout returns the layout, with the length written so far if it was open.
func (m *Memory) Layout() stream.Layout {
	l := stream.Layout{Tags: m.layout.Tags}
	for i, member := range m.layout.Members {
		member.Type = member.Type.WithElem(member.Type.Elem)
		outer := len(member.Type.Dims) - 1
		member.Type.Dims[outer].Size = m.View(i).Box[outer].Hi
		l.Members = append(l.Members, member)
	}
	return l
}

// View returns the memory of a member itself, not a copy.
func (m *Memory) View(member int) stream.View {
	return packed(m.layout.Members[member].Type, m.data[member], len(m.data[member]))
}

// Views returns the View of each member.
func (m *Memory) Views() []stream.View {
	views := make([]stream.View, len(m.data))
	for i := range views {
		views[i] = m.View(i)
	}
	return views
}

// packed returns the view of the start of a stream, which takes size bytes.
func packed(t stream.Type, data []byte, size int) stream.View {
	v := stream.View{Data: data, Box: t.Box(), Stride: make([]int, len(t.Dims))}
	outer := len(v.Box) - 1
	v.Stride[outer] = stream.Pack(v.Stride, v.Box[:outer], t.Elem.Size())
	v.Box[outer].Hi = size / v.Stride[outer]
	return v
}

// Read implements graph.Reader.
func (m *Memory) Read(_ context.Context, member int, dst stream.View) error {
	stream.Copy(dst, m.View(member))
	return nil
}

// Begin implements graph.Writer. It drops what m held.
func (m *Memory) Begin(l stream.Layout) error {
	m.layout, m.data = l, make([][]byte, len(l.Members))
	return nil
}

// Write implements graph.Writer.
func (m *Memory) Write(_ context.Context, piece []stream.View) error {
	for i, v := range piece {
		m.reserve(i, v.Box.Volume()*v.Stride[0])
		file.Each(v, func(run []byte) { m.data[i] = append(m.data[i], run...) })
	}
	return nil
}

// reserve makes room for n more bytes of a member: for all of it if its length
// is known, and otherwise for twice what it holds.
func (m *Memory) reserve(member, n int) {
	held, t := m.data[member], m.layout.Members[member].Type
	if len(held)+n <= cap(held) {
		return
	}
	size := 2 * len(held)
	if t.Outer().Size != stream.Open {
		size = t.Box().Volume() * t.Elem.Size()
	}
	room := make([]byte, max(size, len(held)+n))
	if len(room) >= hugePage {
		_ = unix.Madvise(room, unix.MADV_HUGEPAGE) // only a hint, which saves faults
	}
	m.data[member] = append(room[:0], held...)
}

const hugePage = 2 << 20
