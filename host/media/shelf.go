package media

import (
	"bufio"
	"context"
	"runtime"
	"slices"
	"sync"
	"weak"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// mostGarbage is about the most bytes that a shelf takes before it looks for
// streams that nothing refers to. Each stream counts for overhead more.
const mostGarbage, overhead = 4 << 20, 1 << 10

// A Shelf keeps streams for later runs: in memory while there is room, and
// otherwise in unlinked files. It drops those that nothing refers to.
// Several goroutines may write and read its streams, but only between its own calls.
type Shelf struct {
	// Room is the most bytes that it holds in memory, and Dir is where files go.
	Room int
	Dir  string
	// Meter, if set, is asked before they grow, and may refuse. A negative number gives bytes back.
	Meter func(bytes int) error

	items []shelved
	mu    sync.Mutex
	// These count bytes: in memory, written to files, and written since the last look.
	held, spilled, fresh int
}

type shelved struct {
	owner   weak.Pointer[Kept]
	members []*spool
}

// A spool holds the bytes of one stream.
type spool struct {
	data []byte
	disk *file.Disk
}

// A Kept is a graph.Writer, and afterwards a graph.Reader of what was written.
type Kept struct {
	shelf   *Shelf
	layout  stream.Layout
	members []*spool
}

// New returns a place for streams that are laid out as given.
func (s *Shelf) New(l stream.Layout) *Kept {
	if s.fresh > min(mostGarbage, s.Room/4) {
		runtime.GC()
		s.drop(func(item shelved) bool { return item.owner.Value() == nil })
		s.fresh = 0
	}
	k := &Kept{shelf: s}
	for range l.Members {
		k.members = append(k.members, &spool{})
	}
	s.items, s.fresh = append(s.items, shelved{weak.Make(k), k.members}), s.fresh+overhead
	return k
}

// Usage returns the bytes in memory now, and those ever written to files.
func (s *Shelf) Usage() (held, spilled int) { return s.held, s.spilled }

// Vacate moves all streams to files, and leaves no room for new ones.
func (s *Shelf) Vacate() error {
	s.Room = 0
	for _, item := range s.items {
		for _, m := range item.members {
			if len(m.data) == 0 {
				continue
			}
			if err := s.spill(m); err != nil {
				return err
			}
		}
	}
	return nil
}

// Close drops every stream.
func (s *Shelf) Close() { s.drop(func(shelved) bool { return true }) }

func (s *Shelf) drop(unwanted func(shelved) bool) {
	s.items = slices.DeleteFunc(s.items, func(item shelved) bool {
		if !unwanted(item) {
			return false
		}
		for _, m := range item.members {
			if s.held -= cap(m.data); m.disk != nil {
				m.disk.Close()
			}
		}
		return true
	})
}

func (s *Shelf) spill(m *spool) (err error) {
	if m.disk, err = file.ScratchDisk(s.Dir, 0); err != nil {
		return err
	}
	m.disk.Meter = s.Meter
	_, err = m.disk.Write(m.data)
	s.held, s.spilled, m.data = s.held-cap(m.data), s.spilled+len(m.data), nil
	return err
}

// reserve makes room for more bytes of a stream that will have at least total.
func (s *Shelf) reserve(m *spool, more, total int) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if m.disk == nil && len(m.data)+more > cap(m.data) {
		if size := max(total, len(m.data)+more, 2*cap(m.data)); s.held+size > s.Room {
			err = s.spill(m)
		} else {
			s.held += size - cap(m.data)
			m.data = append(make([]byte, 0, size), m.data...)
		}
	}
	if s.fresh += more; m.disk != nil {
		s.spilled += more
	}
	return err
}

// Begin implements graph.Writer.
func (k *Kept) Begin(l stream.Layout) error {
	k.layout = l
	return nil
}

// Write implements graph.Writer.
func (k *Kept) Write(_ context.Context, piece []stream.View) error {
	for i, v := range piece {
		m, t, total := k.members[i], k.layout.Members[i].Type, 0
		if t.Outer().Size != stream.Open {
			total = t.Box().Volume() * t.Elem.Size()
		}
		if err := k.shelf.reserve(m, v.Box.Volume()*t.Elem.Size(), total); err != nil {
			return err
		}
		if m.disk == nil {
			file.Each(v, func(run []byte) { m.data = append(m.data, run...) })
			continue
		}
		out := bufio.NewWriterSize(m.disk, 32<<10)
		file.Each(v, func(run []byte) { _, _ = out.Write(run) }) // it keeps the error for Flush
		if err := out.Flush(); err != nil {
			return err
		}
	}
	return nil
}

// Layout returns the layout, with the length that was written.
func (k *Kept) Layout() stream.Layout {
	l := stream.Layout{Members: slices.Clone(k.layout.Members), Tags: k.layout.Tags}
	for i, m := range l.Members {
		box := k.view(i).Box
		l.Members[i].Type = m.Type.WithElem(m.Type.Elem)
		l.Members[i].Type.Dims[len(box)-1].Size = box[len(box)-1].Hi
	}
	return l
}

// view describes all of a member. It has no data if that is in a file.
func (k *Kept) view(member int) stream.View {
	m := k.members[member]
	size := len(m.data)
	if m.disk != nil {
		size = m.disk.Size
	}
	return packed(k.layout.Members[member].Type, m.data, size)
}

// Read implements graph.Reader.
func (k *Kept) Read(ctx context.Context, member int, dst stream.View) error {
	disk, all := k.members[member].disk, k.view(member)
	if disk == nil {
		stream.Copy(dst, all)
		return nil
	}
	batch := disk.Batch(ctx)
	batch.AddView(dst, 0, all.Stride)
	return batch.Finish()
}
