package video

import (
	"context"

	"github.com/accelnode/accelnode/host/stream"
)

// An index says where the frames of a file start.
type index struct {
	frames      int
	first, step int   // if frames are evenly spaced
	starts      []int // otherwise, with the end of the last frame too
}

func (x *index) start(frame int) int {
	if x.starts != nil {
		return x.starts[frame]
	}
	return x.first + frame*x.step
}

// smallFile is the size up to which reading every FRAME line costs next to nothing.
const smallFile = 256 << 10

// locate finds the frames from an offset on. With an error, the index still
// holds the frames before it.
func (r *Reader) locate(ctx context.Context, first int, thorough bool) (*index, error) {
	size := r.disk.Size - first
	if size == 0 {
		return nil, ErrNoFrames
	}
	even := &index{first: first, step: r.frameSize()}
	if r.format.Raw {
		if even.frames = size / even.step; size%even.step != 0 {
			return even, r.format.truncated(even.frames, size%even.step, even.step)
		}
		return even, nil
	}
	l, err := r.lineAt(first, 0)
	if err != nil {
		return nil, err
	}
	r.sums = l.summed
	even.step += l.size
	even.frames = size / even.step
	if size%even.step == 0 && size > smallFile && !thorough {
		if last, err := r.lineAt(even.start(even.frames-1), even.frames-1); err == nil && last.size == l.size {
			return even, nil
		}
	}
	return r.scan(ctx, first)
}

func (r *Reader) lineAt(offset, frame int) (line, error) {
	b, err := r.disk.Bytes(offset, maxLine)
	if err != nil {
		return line{}, err
	}
	return parseLine(b, frame)
}

// scan reads every FRAME line, and of all but small frames nothing else.
func (r *Reader) scan(ctx context.Context, at int) (*index, error) {
	x := &index{starts: []int{at}}
	buf := make([]byte, maxLine)
	if r.frameSize() < 4<<10 {
		buf = make([]byte, 64<<10)
	}
	var held stream.Span // the part of the file that is in buf
	for ; at < r.disk.Size; x.frames++ {
		if err := ctx.Err(); err != nil {
			return x, err
		}
		if min(at+maxLine, r.disk.Size) > held.Hi {
			held = stream.Span{Lo: at, Hi: min(at+len(buf), r.disk.Size)}
			if err := r.disk.ReadAt(buf[:held.Len()], at); err != nil {
				return x, err
			}
		}
		l, err := parseLine(buf[at-held.Lo:held.Len()], x.frames)
		if err == nil {
			err = l.check(x.frames, r.sums)
		}
		if err != nil {
			return x, err
		}
		if left := r.disk.Size - at - l.size; left < r.frameSize() {
			return x, r.format.truncated(x.frames, left, r.frameSize())
		}
		at += l.size + r.frameSize()
		x.starts = append(x.starts, at)
	}
	return x, nil
}
