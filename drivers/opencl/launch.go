package opencl

import (
	"fmt"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/cl"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// On a GPU that drives a screen, launches start at firstGroups work-groups, and
// adapt so that each takes about displayLaunch.
const (
	firstGroups   = 64
	displayLaunch = 4 * time.Millisecond
)

// A kernel is a loaded program.
type kernel struct {
	file      string
	tuning    task.Tuning
	dims      int
	ports     int
	instances []instance // one for each lane
}

type instance struct {
	kernel cl.Kernel
	tile   cl.Buffer // if the tile is too large for a parameter
	groups int       // the most in one launch
}

func (s *session) newKernel(p *task.Program, extraLongs int) (*kernel, error) {
	b, err := s.compiler.choose(p, extraLongs)
	if err != nil {
		return nil, err
	}
	k := &kernel{p.File, b.tuning, dims(p), len(p.In) + len(p.Out), make([]instance, len(s.lanes))}
	for i := range k.instances {
		if k.instances[i], err = s.newInstance(b, p.Entry, tileLongs(p)+extraLongs); err != nil {
			return nil, fmt.Errorf("load %s: %w", p.File, err)
		}
	}
	if len(p.Table) > 0 {
		if err := s.setTable(k, p.Table); err != nil {
			return nil, fmt.Errorf("load the table of %s: %w", p.File, err)
		}
	}
	return k, nil
}

func (s *session) setTable(k *kernel, data []byte) error {
	table, err := s.context.NewConstant(data)
	for i := 0; err == nil && i < len(k.instances); i++ {
		err = k.instances[i].kernel.SetBuffer(2, table)
	}
	return err
}

func (s *session) newInstance(b built, entry string, longs int) (in instance, err error) {
	in.groups = 1 << 30
	if s.info.Display {
		in.groups = firstGroups
	}
	if in.kernel, err = b.program.NewKernel(entry); err != nil {
		return in, err
	}
	if err := in.kernel.SetBuffer(0, s.memory); err != nil {
		return in, err
	}
	if !b.inMemory {
		return in, in.kernel.SetLongs(1, make([]int, longs))
	}
	if in.tile, err = s.context.NewBuffer(longs * 8); err != nil {
		return in, err
	}
	return in, in.kernel.SetBuffer(1, in.tile)
}

// compute does a Run.
func (l *lane) compute(op *drivers.Op) error {
	kernels := *l.kernels.Load()
	if op.Kernel < 0 || op.Kernel >= len(kernels) || len(op.Operands) != kernels[op.Kernel].ports {
		return fmt.Errorf("no kernel %d with %d ports is loaded", op.Kernel, len(op.Operands))
	}
	k := kernels[op.Kernel]
	l.beginTile(op.Work, op.Box, k.dims)
	for i := range op.Operands {
		o := &op.Operands[i]
		l.addPort(l.offset(o), o.Box, o.Stride, k.dims)
	}
	if err := l.launch(k, op.Box); err != nil {
		return fmt.Errorf("run %s: %w", k.file, err)
	}
	return nil
}

func (l *lane) beginTile(work int, box stream.Box, dims int) {
	l.tile = append(l.tile[:0], 0, 0, 0, l.scratch+work)
	l.addBox(box, dims)
}

func (l *lane) addPort(offset int, box stream.Box, stride []int, dims int) {
	l.tile = append(l.tile, offset)
	l.addBox(box, dims)
	for d := range dims {
		l.tile = append(l.tile, along(stride, d, 0))
	}
}

func (l *lane) addBox(box stream.Box, dims int) {
	for d := range dims {
		l.tile = append(l.tile, spanAlong(box, d).Lo)
	}
	for d := range dims {
		l.tile = append(l.tile, spanAlong(box, d).Len())
	}
}

// along returns list[d], or the value for dimensions beyond the list.
func along[T any](list []T, d int, beyond T) T {
	if d < len(list) {
		return list[d]
	}
	return beyond
}

func spanAlong(box stream.Box, d int) stream.Span { return along(box, d, stream.Span{Hi: 1}) }

// launch runs a kernel on l.tile, in as few launches as the device allows.
func (l *lane) launch(k *kernel, apps stream.Box) error {
	if apps.Empty() {
		return nil
	}
	in := &k.instances[l.number]
	covers, group := k.tuning.Covers(), [3]int{k.tuning.Group[0], k.tuning.Group[1], 1}
	groups := [3]int{
		stream.CeilDiv(apps[0].Len(), covers[0]),
		stream.CeilDiv(spanAlong(apps, 1).Len(), covers[1]),
		apps[min(2, len(apps)):].Volume(),
	}
	// NVIDIA's grids stop at 65,535 along y and z, and some runtimes count
	// work-items in 32 bits.
	most := min(in.groups, 1<<31/(group[0]*group[1])-1)
	var step [3]int
	step[0] = min(groups[0], most)
	step[1] = min(groups[1], most/step[0], 1<<16-1)
	step[2] = min(groups[2], most/step[0]/step[1], 1<<16-1)
	first := l.tile[:3]
	for first[2] = 0; first[2] < groups[2]; first[2] += step[2] {
		for first[1] = 0; first[1] < groups[1]; first[1] += step[1] {
			for first[0] = 0; first[0] < groups[0]; first[0] += step[0] {
				var count [3]int
				for d := range count {
					count[d] = min(step[d], groups[d]-first[d])
				}
				if err := l.launchPart(in, count, group); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (l *lane) launchPart(in *instance, count, group [3]int) (err error) {
	if in.tile != 0 {
		err = l.queue.WriteLongs(in.tile, l.tile)
	} else {
		err = in.kernel.SetLongs(1, l.tile)
	}
	if err == nil && l.info.Display {
		err = l.await()
	}
	if err != nil {
		return err
	}
	items, before := [3]int{count[0] * group[0], count[1] * group[1], count[2]}, l.busy
	if err := l.track(l.queue.Launch(in.kernel, items, group)); err != nil || !l.info.Display {
		return err
	}
	// Waiting here gives the desktop its turn.
	err = l.await()
	in.groups = paced(in.groups, count[0]*count[1]*count[2], l.busy-before)
	return err
}

// paced returns the next limit on a launch, after one of n groups took this long.
func paced(limit, n int, took time.Duration) int {
	fits := n * int(displayLaunch) / max(int(took), 1)
	if took > displayLaunch {
		return max(fits, 1)
	}
	return max(limit, min(fits, 8*n))
}
