package npy

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	// maxTranspose and maxBlock bound the memory that a read borrows, and that
	// the making of a copy does.
	maxTranspose = 1 << 20
	maxBlock     = 4 << 20
	// leastRead is the bytes that a read from a new place is worth.
	leastRead = 4096
	// patience is how many times the file's size is read before it is copied.
	patience = 4
)

// A fortran array stores its outermost dimension innermost, so that one frame is
// spread over the whole file. Regions are read in place until that has cost more
// than a copy in C order does. From then on they come from such a copy.
type fortran struct {
	packed
	scratch string
	spent   atomic.Int64 // bytes

	once sync.Once
	copy packed
	err  error
}

func (f *fortran) read(ctx context.Context, dst stream.View) error {
	size, outer := f.typ.Elem.Size(), len(dst.Box)-1
	each := min(max(dst.Box[outer].Len()*size, leastRead), f.typ.Outer().Size*size)
	if f.spent.Add(int64(dst.Box[:outer].Volume()*each)) <= int64(patience*max(f.size(), maxBlock)) {
		return f.readInPlace(ctx, dst)
	}
	if f.once.Do(func() { f.err = f.makeCopy(ctx) }); f.err != nil {
		return f.err
	}
	return f.copy.read(ctx, dst)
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
		block := stream.View{Data: buf, Box: box, Stride: make([]int, len(box))}
		stream.Pack(block.Stride, box, f.typ.Elem.Size())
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
	reversed := f.packed
	reversed.typ = f.typ.WithElem(f.typ.Elem)
	slices.Reverse(reversed.typ.Dims)
	buf := make([]byte, min(dst.Box.Volume()*dst.Stride[0], maxTranspose))
	return f.cut(dst.Box, maxTranspose, func(box stream.Box) error {
		stored := stream.View{Data: buf, Box: slices.Clone(box), Stride: make([]int, len(box))}
		slices.Reverse(stored.Box)
		stream.Pack(stored.Stride, stored.Box, dst.Stride[0])
		err := reversed.read(ctx, stored)
		slices.Reverse(stored.Stride) // now they are those of dst's dimensions
		transposes[f.typ.Elem.Bits](dst.Sub(box), stored, f.typ.Elem.Lanes)
		return err
	})
}

var transposes = map[int]func(dst, src stream.View, lanes int){
	8: transpose[uint8], 16: transpose[uint16], 32: transpose[uint32], 64: transpose[uint64],
}

// transpose fills dst from the data and strides of src.
func transpose[T stream.Lane](dst, src stream.View, lanes int) {
	const shortRow = 16
	along, lines := 0, stream.BoxOf(dst.Box[0].Len())
	for d, s := range dst.Box[1:] {
		if lines = append(lines, stream.Span{Hi: s.Len()}); dst.Box[0].Len() < shortRow && s.Len() > dst.Box[along].Len() {
			along = d + 1
		}
	}
	width, n := dst.Stride[0]/lanes, lines[along].Hi
	toStep, fromStep := dst.Stride[along]/width, src.Stride[along]/width
	lines[along].Hi = 1
	at := make([]int, len(lines))
	for ok := lines.First(at); ok; ok = lines.Next(at) {
		to, from := 0, 0
		for d, p := range at {
			to, from = to+p*dst.Stride[d], from+p*src.Stride[d]
		}
		for lane := range lanes {
			to, from := stream.Lanes[T](dst.Data[to:])[lane:], stream.Lanes[T](src.Data[from:])[lane:]
			for i := range n {
				to[i*toStep] = from[i*fromStep]
			}
		}
	}
}
