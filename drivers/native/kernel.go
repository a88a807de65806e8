package native

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A kernel is a C function made ready for one call.
type kernel struct {
	program  *task.Program
	function uintptr
	scratch  int
	views    []cView
	args     []cArg
	canary   *canary
	frames   *framePool
}

func newKernel(k task.Kernel, frames *framePool) (*kernel, error) {
	p := k.Program
	kernel := &kernel{program: p, scratch: k.Scratch, args: argsOf(p.Args), canary: newCanary(), frames: frames}
	for _, a := range slices.Concat(p.In, p.Out) {
		if len(a.Axes) > maxRank {
			return nil, fmt.Errorf("%s: a stream has %d dimensions, past the limit of %d for C kernels", p.File, len(a.Axes), maxRank)
		}
		kernel.views = append(kernel.views, viewOf(a))
	}
	return kernel, nil
}

// A frame is the memory of one run.
type frame struct {
	tile    cTile
	views   []cView
	outputs []output
	scratch buffer
}

type output struct {
	buffer
	view   stream.View
	stride [maxRank]int
}

// A framePool keeps frames between runs. There is never more than one a lane.
type framePool struct {
	mu   sync.Mutex
	free []*frame
}

func (p *framePool) get() *frame {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.free) == 0 {
		return &frame{}
	}
	f := p.free[len(p.free)-1]
	p.free = p.free[:len(p.free)-1]
	return f
}

func (p *framePool) put(f *frame) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, f)
}

func (k *kernel) run(t *task.Tile) error {
	f := k.frames.get()
	defer k.frames.put(f)
	err := k.prepare(f, t)
	if err == nil {
		err = k.call(f)
	}
	if err == nil {
		err = k.deliver(f, t)
	}
	if err != nil {
		return fmt.Errorf("%s: kernel %s, on the tile %v: %w", k.program.File, k.program.Entry, t.Box, err)
	}
	return nil
}

// prepare describes a tile to C, with the frame's buffers as its outputs.
func (k *kernel) prepare(f *frame, t *task.Tile) error {
	f.views = append(f.views[:0], k.views...)
	for i, v := range t.In {
		f.views[i].point(v)
	}
	for len(f.outputs) < len(t.Out) {
		f.outputs = append(f.outputs, output{})
	}
	for i, v := range t.Out {
		out := &f.outputs[i]
		stride := out.stride[:len(v.Box)]
		if err := out.resize(stream.Pack(stride, v.Box, v.Stride[0]), k.canary); err != nil {
			return err
		}
		out.view = stream.View{Data: out.data, Box: v.Box, Stride: stride}
		f.views[len(t.In)+i].point(out.view)
	}
	if err := f.scratch.resize(k.scratch, k.canary); err != nil {
		return err
	}
	f.tile = cTile{
		rank: len(t.Box), box: boxOf(t.Box), inputs: len(t.In), outputs: len(t.Out), args: len(k.args),
		in: &f.views[0], out: &f.views[len(t.In)], arg: unsafe.SliceData(k.args), scratch: unsafe.SliceData(f.scratch.data),
	}
	return nil
}

func (k *kernel) call(f *frame) error {
	result, _, _ := purego.SyscallN(k.function, uintptr(unsafe.Pointer(&f.tile)))
	if result == 0 {
		return nil
	}
	message := unix.BytePtrToString(*(**byte)(unsafe.Pointer(&result))) // it is C's memory
	return errors.New(strings.Join(strings.Fields(fmt.Sprintf("it reports: %.1000s", message)), " "))
}

// deliver checks what the kernel wrote, and copies it to the tile's outputs.
func (k *kernel) deliver(f *frame, t *task.Tile) error {
	if where := f.scratch.strayed(k.canary); where != "" {
		return fmt.Errorf("it wrote out of bounds, %s of its %d bytes of scratch", where, k.scratch)
	}
	for i, v := range t.Out {
		out, e := &f.outputs[i], k.program.Out[i].Elem
		if where := out.strayed(k.canary); where != "" {
			return fmt.Errorf("it wrote out of bounds, %s of out[%d]", where, i)
		}
		if !inRange(out.data, e) {
			return fmt.Errorf("it wrote a value to out[%d] that %v cannot hold", i, e)
		}
		stream.Copy(v, out.view)
	}
	return nil
}

// inRange reports whether samples keep to their depth.
func inRange(data []byte, e stream.Elem) bool {
	switch {
	case e.Kind != stream.Unsigned || e.Max == 1<<e.Bits-1:
		return true
	case e.Bits == 8:
		return uint64(slices.Max(data)) <= e.Max
	case e.Bits == 16:
		return uint64(slices.Max(stream.Lanes[uint16](data))) <= e.Max
	case e.Bits == 32:
		return uint64(slices.Max(stream.Lanes[uint32](data))) <= e.Max
	default:
		return slices.Max(stream.Lanes[uint64](data)) <= e.Max
	}
}
