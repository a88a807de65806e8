package npy

import (
	"context"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	// maxPiece, maxBand and maxBlock bound the memory that a read borrows, that is
	// kept between reads, and that the making of a copy takes.
	maxPiece = 512 << 10
	maxBand  = 16 << 20
	maxBlock = 4 << 20
	// leastRead is the bytes that a read from a new place is worth.
	leastRead = 4096
	// shortColumn is the most bytes along the outermost dimension that are always read whole.
	shortColumn = 256
	// patience is how many times their worth reads must cost before a copy pays.
	patience = 6
)

// A fortran array stores its outermost dimension innermost, so that one frame is
// spread over the whole file. A read therefore takes a band of the frames around
// its own, and keeps it for the next. Where frames are too large for that to
// help, they soon come from a copy in C order.
type fortran struct {
	packed
	scratch       string
	spent, served atomic.Int64 // bytes

	bandBytes int
	mutex     sync.Mutex
	band      stream.View // in the file's order

	copied atomic.Bool
	once   sync.Once
	copy   packed
	err    error
}

func (f *fortran) read(ctx context.Context, dst stream.View) error {
	served := f.served.Add(int64(dst.Box.Volume() * f.typ.Elem.Size()))
	if f.copied.Load() || f.spent.Load() > max(patience*served, int64(f.size()+f.bandBytes)) {
		f.copied.Store(true)
		if f.once.Do(func() { f.err = f.makeCopy(ctx) }); f.err != nil {
			return f.err
		}
		return f.copy.read(ctx, dst)
	}
	if done, err := f.readBand(ctx, dst); done {
		return err
	}
	return f.readInPlace(ctx, dst)
}

// readBand fills dst from its band, and reports whether it has one that is worth reading.
func (f *fortran) readBand(ctx context.Context, dst stream.View) (bool, error) {
	box, size, outer := slices.Clone(dst.Box), f.typ.Elem.Size(), len(dst.Box)-1
	frames := 1 << (bits.Len(uint(min(f.bandBytes/box[:outer].Volume(), leastRead)/size|1)) - 1)
	first := box[outer].Lo / frames * frames
	box[outer] = stream.Span{Lo: first, Hi: min(first+frames, f.typ.Outer().Size)}
	if !box.Contains(dst.Box) || 2*dst.Box[outer].Len() > frames || box.Volume()*size > f.bandBytes {
		return false, nil
	}
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.band.Box == nil || !f.band.Box.Contains(dst.Box) {
		if f.band.Box != nil && slices.Equal(f.band.Box[:outer], box[:outer]) && f.band.Box[outer].Lo == box[outer].Hi {
			return false, nil // another thread has just gone on to the next band
		}
		data := slices.Grow(f.band.Data[:0], box.Volume()*size+stream.Slack)
		var err error
		if f.band, err = f.load(ctx, data[:cap(data)], box); err != nil {
			f.band.Box = nil
			return true, err
		}
	}
	transpose(dst, f.band.Sub(dst.Box))
	return true, nil
}

func (f *fortran) makeCopy(ctx context.Context) (err error) {
	if err := f.disk.Claim(f.size()); err != nil {
		return err
	}
	f.copy.typ = f.typ
	if f.copy.disk, err = file.ScratchDisk(f.scratch, f.size()); err != nil {
		return err
	}
	stride, buf := f.copy.stride(), make([]byte, maxBlock)
	return f.cut(f.typ.Box(), maxBlock, func(box stream.Box) error {
		block := packedView(buf, box, f.typ.Elem)
		if err := f.readInPlace(ctx, block); err != nil {
			return err
		}
		return f.copy.disk.WriteView(block, stride)
	})
}

func (f *fortran) close() {
	if f.copy.disk != nil {
		f.copy.disk.Close()
	}
}

// cut visits boxes of at most limit bytes that make up box. It keeps them
// contiguous for as long as it can in both orders.
func (f *fortran) cut(box stream.Box, limit int, visit func(stream.Box) error) error {
	if box.Volume()*f.typ.Elem.Size() <= limit {
		return visit(box)
	}
	var first stream.Box
	best, along := 0, 0
	for d, s := range box {
		halved := slices.Clone(box)
		halved[d].Hi = s.Lo + s.Len()/2
		if run := min(f.run(halved, 0, 1), f.run(halved, len(box)-1, -1)); s.Len() > 1 && run > best {
			first, best, along = halved, run, d
		}
	}
	second := slices.Clone(box)
	second[along].Lo = first[along].Hi
	if err := f.cut(first, limit, visit); err != nil {
		return err
	}
	return f.cut(second, limit, visit)
}

// run returns the elements of a box that are contiguous, if dimensions are stored
// from d on, by step.
func (f *fortran) run(box stream.Box, d, step int) int {
	n := box[d].Len()
	if next := d + step; n == f.typ.Dims[d].Size && next >= 0 && next < len(box) {
		return n * f.run(box, next, step)
	}
	return n
}

func (f *fortran) readInPlace(ctx context.Context, dst stream.View) error {
	all, outer := slices.Clone(dst.Box), len(dst.Box)-1
	if frames := f.typ.Outer().Size; frames*f.typ.Elem.Size() <= shortColumn {
		all[outer] = stream.Span{Hi: frames}
	}
	buf := borrow(min(all.Volume()*f.typ.Elem.Size(), maxPiece))
	defer buffers.Put(buf)
	return f.cut(all, maxPiece, func(box stream.Box) error {
		wanted := slices.Clone(box)
		if wanted[outer] = box[outer].Intersect(dst.Box[outer]); wanted[outer].Empty() {
			return nil
		}
		stored, err := f.load(ctx, *buf, box)
		transpose(dst.Sub(wanted), stored.Sub(wanted))
		return err
	})
}

// load reads a box into data as the file has it. The strides of the result fall.
func (f *fortran) load(ctx context.Context, data []byte, box stream.Box) (stream.View, error) {
	size, outer := f.typ.Elem.Size(), len(box)-1
	f.spent.Add(int64(box[:outer].Volume() * min(max(box[outer].Len()*size, leastRead), f.typ.Outer().Size*size)))
	reversed, backward := f.packed, slices.Clone(box)
	reversed.typ = f.typ.WithElem(f.typ.Elem)
	slices.Reverse(reversed.typ.Dims)
	slices.Reverse(backward)
	stored := packedView(data, backward, f.typ.Elem)
	err := reversed.read(ctx, stored)
	slices.Reverse(stored.Stride)
	return stream.View{Data: data, Box: box, Stride: stored.Stride}, err
}

// transpose fills dst from a loaded view of the same box, in sheets across the innermost
// dimension and down another: the outermost, which is contiguous in src, unless that is short.
func transpose(dst, src stream.View) {
	const short = 4
	sheets, down := slices.Clone(dst.Box), len(dst.Box)-1
	for d := down - 1; d > 0; d-- {
		if n := sheets[down].Len(); n < short && sheets[d].Len() > n {
			down = d
		}
	}
	sheets[0].Hi = sheets[0].Lo + 1
	sheet := move.Sheet{From: src.Data, ToRow: dst.Stride[down], Step: src.Stride[0], FromRow: src.Stride[down], Size: dst.Stride[0], Width: dst.Box[0].Len(), Height: sheets[down].Len()}
	sheets[down].Hi = sheets[down].Lo + 1
	sheets.Rows(func(at []int) {
		sheet.To, sheet.Start = dst.Data[dst.Offset(at...):], src.Offset(at...)
		sheet.Fast()
	})
}
