package video

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// errUneven reports a FRAME line that is not where the index has it.
var errUneven = errors.New("its FRAME lines differ in length, so that its frames were miscounted; give it through a pipe")

// A Reader reads any region of a video in a regular file.
type Reader struct {
	disk    *file.Disk
	format  Format
	layout  stream.Layout
	offsets []int
	sums    bool
	note    string

	index    atomic.Pointer[index]
	rescanMu sync.Mutex
	recent   file.Recent
}

// NewReader opens a Y4M file, or raw frames if raw is not nil. With keep, a
// damaged video ends at its last whole frame.
func NewReader(ctx context.Context, disk *file.Disk, raw *Format, keep bool) (*Reader, error) {
	r, first := &Reader{disk: disk}, 0
	if raw != nil {
		r.format = *raw
	} else {
		head, err := disk.Bytes(0, maxHeader)
		if err != nil {
			return nil, err
		}
		if r.format, first, err = parseHeader(head); err != nil {
			return nil, err
		}
	}
	r.offsets = r.format.planeOffsets()
	x, err := r.locate(ctx, first, keep)
	if keep {
		r.note, err = salvage(err)
	}
	if err != nil {
		return nil, err
	}
	r.index.Store(x)
	r.layout = r.format.Layout(x.frames, r.sums)
	return r, nil
}

func (r *Reader) frameSize() int { return r.offsets[r.format.Planes] }

// Layout implements graph.Source.
func (r *Reader) Layout() stream.Layout { return r.layout }

// Note says what was dropped from a damaged video, if anything.
func (r *Reader) Note() string { return r.note }

// Read implements graph.Reader.
func (r *Reader) Read(ctx context.Context, member int, dst stream.View) error {
	x := r.index.Load()
	err := r.read(ctx, x, member, dst)
	if !errors.Is(err, errUneven) {
		return err
	}
	if x.starts != nil {
		return file.ErrChanged
	}
	if err := r.rescan(ctx, x); err != nil {
		return err
	}
	return r.Read(ctx, member, dst)
}

// rescan replaces an index of evenly spaced frames that has proved wrong: the
// file is damaged, or its size fitted by chance.
func (r *Reader) rescan(ctx context.Context, wrong *index) error {
	r.rescanMu.Lock()
	defer r.rescanMu.Unlock()
	if r.index.Load() != wrong {
		return nil
	}
	x, err := r.scan(ctx, wrong.first)
	if err != nil {
		return err
	}
	if x.frames != wrong.frames {
		return errUneven
	}
	r.index.Store(x)
	return nil
}

// batch starts the reads of one member of some frames. Small frames are read
// whole, once for all members, rather than with a system call for each plane.
func (r *Reader) batch(ctx context.Context, x *index, frames stream.Span) *file.Batch {
	const small = 32 << 10
	if r.frameSize() > small {
		return r.disk.Batch(ctx)
	}
	return r.recent.Batch(ctx, r.disk, x.start(frames.Lo), x.start(frames.Hi))
}

func (r *Reader) read(ctx context.Context, x *index, member int, dst stream.View) error {
	frames, m := dst.Box[len(dst.Box)-1], r.layout.Members[member]
	isPlane := member < r.format.Planes
	lineSize := func(t int) int { return x.start(t+1) - x.start(t) - r.frameSize() }
	lines := make([]byte, x.start(frames.Hi)-x.start(frames.Lo)-frames.Len()*r.frameSize())
	stride := []int{m.Type.Elem.Size(), m.Type.Elem.Size() * m.Type.Dims[0].Size}

	batch := r.batch(ctx, x, frames)
	for t, rest := frames.Lo, lines; t < frames.Hi; t++ {
		n := lineSize(t)
		if n > 0 {
			batch.Add(rest[:n], x.start(t))
			rest = rest[n:]
		}
		if isPlane {
			batch.AddView(file.Slice(dst, t), x.start(t)+n+r.offsets[member], stride)
		}
	}
	if err := batch.Finish(); err != nil {
		return err
	}

	for t := frames.Lo; t < frames.Hi; t++ {
		var l line
		var err error
		if n := lineSize(t); n > 0 {
			if l, err = parseLine(lines[:n], t); err != nil || l.size != n || l.check(t, r.sums) != nil {
				return errUneven
			}
			lines = lines[n:]
		}
		if !isPlane {
			l.store(m.Name, dst, t)
		} else if err := r.format.checkDepth(file.Slice(dst, t), member, t); err != nil {
			return err
		}
	}
	return nil
}
