package opencl

import (
	"cmp"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/opencl/cl"
)

// A lane runs one batch at a time on a queue of its own, so that the transfers
// and kernels of different batches overlap.
type lane struct {
	*session
	number  int
	scratch int // offset in the session's buffer
	queue   cl.Queue
	events  []cl.Event // of the commands under way
	busy    time.Duration
	tile    []int // the prelude's tile_
	staging staging
}

func (l *lane) run(b *drivers.Batch) (err error) {
	l.busy = 0
	for i := 0; i < len(b.Ops) && err == nil; i++ {
		err = l.apply(&b.Ops[i])
	}
	// Even after an error, nothing may be left to touch memory later.
	err = cmp.Or(err, l.wait())
	b.Busy = l.busy
	return err
}

func (l *lane) apply(op *drivers.Op) error {
	for i := range op.Operands {
		if err := l.check(op, &op.Operands[i]); err != nil {
			return fmt.Errorf("operand %d: %w", i, err)
		}
	}
	switch op.Kind {
	case drivers.Copy:
		if op.Operands[0].Memory == drivers.Host || op.Operands[1].Memory == drivers.Host {
			return l.transfer(&op.Operands[0], &op.Operands[1])
		}
		return l.move(op)
	case drivers.Gather, drivers.Fill:
		return l.move(op)
	case drivers.Run:
		return l.compute(op)
	default:
		return fmt.Errorf("an OpenCL device has no operation %d", op.Kind)
	}
}

// check refuses an operand that is not wholly inside a memory that op can reach.
func (l *lane) check(op *drivers.Op, o *drivers.Operand) error {
	if o.Memory == drivers.Host && (op.Kind != drivers.Copy || op.Operands[0].Memory == op.Operands[1].Memory) {
		return fmt.Errorf("%s reaches host memory only by a copy to or from its own", l.info.Name)
	}
	end := o.Offset + o.Stride[0]
	for d, s := range o.Box {
		end += (s.Len() - 1) * o.Stride[d]
	}
	size := [...]int{drivers.Host: len(l.config.Host), drivers.Local: l.config.Memory, drivers.Scratch: l.config.Scratch}[o.Memory]
	if (o.Offset < 0 || end > size) && !o.Box.Empty() {
		return fmt.Errorf("bytes %d to %d are outside its memory of %d", o.Offset, end, size)
	}
	return nil
}

// offset returns where an operand on the device starts in the session's buffer.
func (l *lane) offset(o *drivers.Operand) int {
	if o.Memory == drivers.Scratch {
		return l.scratch + o.Offset
	}
	return gap + o.Offset
}

// track takes the result of queueing a command.
func (l *lane) track(e cl.Event, err error) error {
	if err != nil {
		return err
	}
	const mostUnderWay = 1024
	if l.events = append(l.events, e); len(l.events) == mostUnderWay {
		return l.await()
	}
	return nil
}

// wait ends the commands under way, and delivers what they downloaded.
func (l *lane) wait() error {
	err := l.await()
	l.staging.deliver()
	return err
}

// await ends the commands under way, and adds their time to busy.
func (l *lane) await() (err error) {
	if len(l.events) == 0 {
		return nil
	}
	if !l.info.SharesCores {
		err = l.poll(l.events[len(l.events)-1])
	}
	// An event's status is no synchronisation point: only this makes the results
	// visible to the host and to other queues, and outlasts a poll that failed.
	err = cmp.Or(err, l.queue.Finish())
	for _, e := range l.events {
		took, failure := e.Duration()
		if failure != nil {
			_, cause := e.Done()
			err = cmp.Or(err, cause, failure)
		}
		l.busy += took
		e.Release()
	}
	l.events = l.events[:0]
	return err
}

// poll waits for an event. A GPU's runtime would spin a core for every lane that
// waits. Here one lane at a time spins, briefly, and the rest take naps that are
// short beside the time that they have already waited.
func (l *lane) poll(e cl.Event) error {
	const spin, longestNap = 100 * time.Microsecond, time.Millisecond
	if err := l.queue.Flush(); err != nil {
		return err
	}
	spinner := l.spinning.CompareAndSwap(false, true)
	for start := time.Now(); ; {
		done, err := e.Done()
		waited := time.Since(start)
		if spinner && (done || waited > spin) {
			spinner = false
			l.spinning.Store(false)
		}
		if done {
			return err
		}
		if !spinner {
			nap := unix.NsecToTimespec(int64(min(waited/32+time.Microsecond, longestNap)))
			_ = unix.Nanosleep(&nap, nil) // a signal only shortens it
		}
	}
}
