package conform

import (
	"cmp"
	"context"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
)

// A Target is a loaded kernel in an open session, and memory for a trial.
// Its offsets are multiples of 64.
type Target struct {
	Session   drivers.Session
	Kernel    int     // from Session.Load
	Tolerance float64 // the variant's
	// Limit is the Batch.Limit of the trial.
	Limit time.Duration

	// Host is the session's Config.Host. The trial takes Trial.Bytes of it,
	// from HostOffset.
	Host       []byte
	HostOffset int
	// Memory is drivers.Host for a device that works in host memory. Otherwise
	// the trial also takes Trial.Bytes of that memory, from Offset.
	Memory drivers.Memory
	Offset int
	// Scratch is the kernel's Scratch. If it is not 0, the trial takes that
	// much and Guard more of the lane's scratch, from Work.
	Scratch, Work int

	fences bool // pages of Host may be protected
}

// ops returns a whole trial as one batch. Guards travel with the operands.
func (t *Trial) ops(on Target) []drivers.Op {
	var ops, after []drivers.Op
	if on.Memory != drivers.Host {
		ops, after = append(ops, on.upload(0, t.Bytes)), append(after, on.download(0, t.Bytes))
	}
	if on.Scratch > 0 {
		for done := 0; done < on.Scratch; done += dirtBytes {
			ops = append(ops, move(drivers.Scratch, on.Work+done, drivers.Host, on.HostOffset, min(dirtBytes, on.Scratch-done)))
		}
		end, guard := on.Work+on.Scratch, on.HostOffset+scratchGuard
		ops = append(ops, move(drivers.Scratch, end, drivers.Host, guard, Guard))
		after = append(after, move(drivers.Host, guard, drivers.Scratch, end, Guard))
	}
	return append(append(ops, t.runOp(on, t.box)), after...)
}

// runOp returns the operation that computes a box within the trial's.
func (t *Trial) runOp(on Target, box stream.Box) drivers.Op {
	op := drivers.Op{Kind: drivers.Run, Kernel: on.Kernel, Box: box, Inputs: len(t.call.In), Work: on.Work}
	base := on.Offset
	if on.Memory == drivers.Host {
		base = on.HostOffset
	}
	for i, p := range patterns(t.call) {
		whole := t.layout.operands[i]
		o := drivers.Operand{Memory: on.Memory, Offset: base + whole.Offset, Box: boxOf(p, box), Stride: whole.Stride}
		for d, s := range o.Box {
			o.Offset += (s.Lo - whole.Box[d].Lo) * o.Stride[d]
		}
		op.Operands = append(op.Operands, o)
	}
	return op
}

func (on Target) upload(from, to int) drivers.Op {
	return move(on.Memory, on.Offset+from, drivers.Host, on.HostOffset+from, to-from)
}

func (on Target) download(from, to int) drivers.Op {
	return move(drivers.Host, on.HostOffset+from, on.Memory, on.Offset+from, to-from)
}

// move returns the operation that copies n bytes.
func move(dst drivers.Memory, to int, src drivers.Memory, from, n int) drivers.Op {
	box, stride := stream.BoxOf(n), []int{1}
	return drivers.Op{Kind: drivers.Copy, Elem: stream.U8, Operands: []drivers.Operand{
		{Memory: dst, Offset: to, Box: box, Stride: stride},
		{Memory: src, Offset: from, Box: box, Stride: stride},
	}}
}

// A Time is how long some batches took.
type Time struct {
	Wall time.Duration // from the first submission until the last was done
	Busy time.Duration // as the device counts it, summed over the batches
	// Counters are those of a board.
	Counters drivers.Counters
}

// submit runs each list of operations as a batch, and waits for all of them.
func submit(ctx context.Context, on Target, batches ...[]drivers.Op) (t Time, err error) {
	done := make(chan *drivers.Batch, len(batches))
	start := time.Now()
	for _, ops := range batches {
		on.Session.Submit(&drivers.Batch{Ops: ops, Urgent: true, Limit: on.Limit, Done: func(b *drivers.Batch) { done <- b }})
	}
	for range batches {
		select {
		case b := <-done:
			t.Busy, err = t.Busy+b.Busy, cmp.Or(err, b.Err)
			t.Counters.Add(b.Counters)
		case <-ctx.Done():
			return Time{}, context.Cause(ctx)
		}
	}
	t.Wall = time.Since(start)
	return t, err
}
