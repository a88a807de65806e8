package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/stream"
)

// A Disk is a regular file, read by offset from any number of goroutines.
type Disk struct {
	fd    int
	start int // where standard input stood when it was inherited
	Size  int
	bytes io.ReaderAt // stands in for fd, if it is set

	// Meter, if set, limits the scratch files that Claim is asked about.
	Meter   func(bytes int) error
	claimed int
}

// Claim asks to put more bytes in a scratch file: this one, or a copy of it.
// Closing the file gives them back.
func (d *Disk) Claim(bytes int) error {
	if d.Meter == nil {
		return nil
	}
	if err := d.Meter(bytes); err != nil {
		return fmt.Errorf("write a scratch file: %w", err)
	}
	d.claimed += bytes
	return nil
}

// Bytes returns the n bytes at an offset, or fewer at the end of the file.
func (d *Disk) Bytes(offset, n int) ([]byte, error) {
	buf := make([]byte, max(min(n, d.Size-offset), 0))
	return buf, d.ReadAt(buf, offset)
}

// ReadAt fills buf from an offset. It must lie within Size.
func (d *Disk) ReadAt(buf []byte, offset int) error { return d.read([][]byte{buf}, offset) }

// ScratchDisk returns a private file with no name, in dir if that is not empty,
// to be filled by WriteView. The caller closes it.
func ScratchDisk(dir string, size int) (*Disk, error) {
	c, err := scratch(dir)
	if err != nil {
		return nil, err
	}
	return &Disk{fd: c.fd, Size: size}, nil
}

// WriteView stores v in a scratch file that is an array with the given strides.
func (d *Disk) WriteView(v stream.View, stride []int) (err error) {
	walk(v, stride, func(at int, run []byte) {
		for at += origin(v, stride); len(run) > 0 && err == nil; {
			var n int
			if n, err = unix.Pwrite(d.fd, run, int64(at)); err == nil {
				run, at = run[n:], at+n
			}
		}
	})
	if err != nil {
		return fmt.Errorf("write a scratch file: %w (choose a folder with --scratch)", err)
	}
	return nil
}

// Write appends to a scratch file.
func (d *Disk) Write(b []byte) (int, error) {
	if err := d.Claim(len(b)); err != nil {
		return 0, err
	}
	bytes := stream.View{Data: b, Box: stream.Box{{Lo: d.Size, Hi: d.Size + len(b)}}, Stride: []int{1}}
	if err := d.WriteView(bytes, bytes.Stride); err != nil {
		return 0, err
	}
	d.Size += len(b)
	return len(b), nil
}

// Close drops a scratch file.
func (d *Disk) Close() { _, _ = unix.Close(d.fd), d.Claim(-d.claimed) }

// origin returns where v starts in an array with the given strides.
func origin(v stream.View, stride []int) (offset int) {
	for d, s := range v.Box {
		offset += s.Lo * stride[d]
	}
	return offset
}

// Section returns the file for a library to read, until ctx ends.
func (d *Disk) Section(ctx context.Context) *io.SectionReader {
	return io.NewSectionReader(section{ctx, d}, 0, int64(d.Size))
}

type section struct {
	ctx  context.Context
	disk *Disk
}

func (s section) ReadAt(buf []byte, offset int64) (int, error) {
	if err := cmp.Or(s.ctx.Err(), s.disk.ReadAt(buf, int(offset))); err != nil {
		return 0, err
	}
	return len(buf), nil
}

func (d *Disk) read(bufs [][]byte, offset int) error {
	for bufs = advance(bufs, 0); len(bufs) > 0; {
		n, err := d.readSome(bufs, int64(d.start+offset))
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return err
		case n == 0:
			return ErrChanged
		}
		bufs, offset = advance(bufs, n), offset+n
	}
	return nil
}

func (d *Disk) readSome(bufs [][]byte, offset int64) (int, error) {
	if d.bytes != nil {
		return d.bytes.ReadAt(bufs[0], offset)
	}
	return unix.Preadv(d.fd, bufs, offset)
}

const (
	// maxGap is the most bytes that are cheaper to read and discard than to
	// skip with another system call.
	maxGap = 4096
	// maxSpan is the most that is read with its gaps and then picked apart. It
	// stays in a core's cache.
	maxSpan = 128 << 10
	// maxDirect bounds the time between looks at the context.
	maxDirect = 16 << 20
)

// A Batch joins reads at rising offsets into few system calls. Reads with no gap
// between them go straight to their destinations.
type Batch struct {
	ctx        context.Context
	disk       *Disk
	bufs       [][]byte
	offsets    []int
	start, end int
	gaps       bool
	span       []byte
	err        error
	// recent, if there is one, is locked and holds all that the batch will ask for.
	recent *Recent
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// Batch starts a batch. The caller must call Finish.
func (d *Disk) Batch(ctx context.Context) *Batch {
	b, _ := batches.Get().(*Batch)
	b.ctx, b.disk, b.err = ctx, d, nil
	return b
}

// Add asks for buf to be filled from an offset.
func (b *Batch) Add(buf []byte, offset int) {
	if b.recent != nil {
		copy(buf, b.recent.data[offset-b.recent.start:])
		return
	}
	for ; len(buf) > maxDirect; buf, offset = buf[maxDirect:], offset+maxDirect {
		b.Add(buf[:maxDirect], offset)
	}
	gap, end := offset-b.end, offset+len(buf)
	switch {
	case len(b.bufs) == 0:
		b.start = offset
	case gap == 0 && !b.gaps && len(b.bufs) < maxVectors && end-b.start <= maxDirect:
	case gap >= 0 && gap <= maxGap && end-b.start <= maxSpan:
		b.gaps = true
	default:
		b.flush()
		b.start = offset
	}
	b.bufs, b.offsets, b.end = append(b.bufs, buf), append(b.offsets, offset), end
}

// AddView asks for v to be filled from the array that starts at an offset and
// has the given strides.
func (b *Batch) AddView(v stream.View, offset int, stride []int) {
	offset += origin(v, stride)
	walk(v, stride, func(at int, run []byte) { b.Add(run, offset+at) })
}

func (b *Batch) flush() {
	if b.err == nil {
		b.err = b.ctx.Err()
	}
	if b.err == nil {
		b.err = b.read()
	}
	clear(b.bufs)
	b.bufs, b.offsets, b.gaps = b.bufs[:0], b.offsets[:0], false
}

func (b *Batch) read() error {
	if !b.gaps {
		return b.disk.read(b.bufs, b.start)
	}
	if b.span == nil {
		b.span = make([]byte, maxSpan)
	}
	err := b.disk.ReadAt(b.span[:b.end-b.start], b.start)
	for i, buf := range b.bufs {
		copy(buf, b.span[b.offsets[i]-b.start:])
	}
	return err
}

// Finish completes the reads and ends the batch.
func (b *Batch) Finish() error {
	b.flush()
	err := b.err
	if b.recent != nil {
		b.recent.mu.Unlock()
	}
	b.ctx, b.disk, b.recent = nil, nil, nil
	batches.Put(b)
	return err
}
