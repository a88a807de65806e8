package educe

import (
	"errors"
	"math/bits"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/plan"
)

// A want is room that a job needs.
type want struct {
	cell   *cell
	memory int
}

// reserve gives all of a job's cells room at once in the job's memory, and with
// alsoHost, in host memory too. It backs off until they fit: first it frees what
// is dead, then it waits for what is under way, and only then does it evict.
func (e *engine) reserve(j *job, alsoHost bool) error {
	if e.newBytes > modest {
		e.sweep()
	}
	e.trim(j)
	for !e.idle() && e.hasPlenty(j) {
		if err := e.wait(); err != nil {
			return err
		}
	}
	for swept, victims := false, 1; ; {
		full, ok := e.tryReserve(j, alsoHost)
		var err error
		switch {
		case ok:
			return nil
		case !swept:
			e.sweep()
			swept = true
		case !e.idle():
			e.cramped = j
			err, swept = e.wait(), false
			e.cramped = nil
		default:
			err = e.evict(full, victims)
			victims *= 2 // a job may read any number of cells
		}
		if err != nil {
			return err
		}
	}
}

// modest is the host memory that a job takes without a second thought.
const modest = 16 << 20

// hasPlenty reports whether a job should wait although it fits the budget. It does
// while the operations under way fill the heap. It also does rather than touch new
// pages, which are slow, while the cores have enough to do or much is about to be freed.
func (e *engine) hasPlenty(j *job) bool {
	const deep = 3
	lanes := e.Plan.CPU.Lanes
	if e.ops > mostOps && e.queued.tiles >= 2*lanes {
		return true
	}
	busy := e.queued.jobs >= deep && e.queued.tiles >= 8*lanes
	if !busy && e.dying < modest*(2+lanes) || e.ahead > e.Plan.Ahead || e.Realtime != nil {
		return false
	}
	used := e.store.Used(mem.Host)
	for _, cells := range [...][]*cell{j.inputs, j.outputs} {
		for _, c := range cells {
			if !c.In(mem.Host) {
				used += c.Size
			}
		}
	}
	return used > max(e.store.Peak(mem.Host), modest)
}

// tryReserve takes all the room or none. If none, it says which memory is full.
func (e *engine) tryReserve(j *job, alsoHost bool) (full int, ok bool) {
	e.wants = e.wants[:0]
	for i, cells := range [...][]*cell{j.inputs, j.outputs} {
		for _, c := range cells {
			e.store.Touch(&c.Fragment)
			if !c.In(j.memory) {
				e.wants = append(e.wants, want{c, j.memory})
			}
			// An input reaches a device by way of the host, and an output its sink.
			if j.memory != mem.Host && !c.In(mem.Host) && (alsoHost || i == 0 && !c.In(j.memory) || i == 1 && c.Stream.Delivered()) {
				e.wants = append(e.wants, want{c, mem.Host})
			}
		}
	}
	for i, w := range e.wants {
		if !e.store.Place(w.cell, w.memory) {
			for _, taken := range e.wants[:i] {
				e.store.Drop(&taken.cell.Fragment, taken.memory)
			}
			return w.memory, false
		}
	}
	return 0, true
}

// evict frees the room of up to n cells while nothing is under way.
func (e *engine) evict(memory, n int) error {
	idle := e.store.Idle(memory)
	if len(idle) == 0 {
		return errors.New("internal error: one job needs more memory than the plan allowed for")
	}
	for _, c := range idle[:min(n, len(idle))] {
		if err := e.vacate(c, memory); err != nil {
			return err
		}
	}
	return nil
}

// vacate frees the room of a cell. One that can be read again is dropped; any
// other is kept, on the host or else on disk.
func (e *engine) vacate(c *cell, memory int) error {
	switch {
	case c.rereadable() || c.Spilled():
	case memory == mem.Host:
		if err := e.store.Spill(&c.Fragment); err != nil {
			return err
		}
	case !c.In(mem.Host):
		j := e.newJob(holding, c.Stream.From.Stage)
		j.inputs = append(j.inputs, c)
		if err := e.issueOnHost(j); err != nil {
			return err
		}
		e.launch(j)
		if err := e.waitUntil(e.idle); err != nil {
			return err
		}
	}
	e.drop(c, memory)
	return nil
}

// trim drops idle cells of files once the job holds much, and before a budget
// is so full that issuing must wait. The system's cache keeps them at no cost to us.
// The inputs of the next job go last.
func (e *engine) trim(next *job) {
	const much = 128 << 20
	limit := min(much, e.store.Limit(mem.Host)/4*3)
	// Need walks every stage, so it comes last.
	if used := e.store.Used(mem.Host); used <= limit || used < e.trimmed+limit/16 || used <= 2*e.Plan.Need() {
		e.trimmed = min(e.trimmed, used)
		return
	}
	goal := max(limit-limit/16, 2*e.Plan.Need())
	for _, c := range next.inputs {
		e.store.Touch(&c.Fragment)
	}
	for _, c := range e.store.Idle(mem.Host) {
		if c.rereadable() && e.store.Used(mem.Host) > goal {
			e.drop(c, mem.Host)
		}
	}
	e.trimmed = e.store.Used(mem.Host)
}

// issueOnHost reserves and attaches the cells of a job that works in host memory.
func (e *engine) issueOnHost(j *job) error {
	if err := e.reserve(j, false); err != nil {
		return err
	}
	return e.attach(j)
}

// attach makes a job with reserved room the user of its cells: it waits for its
// inputs to reach its memory, and it is the maker of its outputs there.
func (e *engine) attach(j *job) error {
	for _, c := range j.inputs {
		if err := e.fetch(c, j.memory); err != nil {
			return err
		}
		j.read(c, j.memory)
		j.after(c.check)
		j.unchecked |= c.unchecked
	}
	for _, c := range j.outputs {
		j.write(c, j.memory)
	}
	return nil
}

// fetch sees to it that the room of a cell in a memory gets filled.
func (e *engine) fetch(c *cell, memory int) error {
	var j *job
	stage := c.Stream.From.Stage
	switch {
	case c.filledIn(memory):
		return nil
	case memory != mem.Host:
		if err := e.fetch(c, mem.Host); err != nil {
			return err
		}
		j = e.newJob(uploading, stage)
		j.use(e.units[memory])
		j.add(j.builder.Move(drivers.Local, c.Offset(memory), drivers.Host, c.Offset(mem.Host), c.Size))
		j.read(c, mem.Host)
	case c.Spilled():
		c.filled |= 1 << mem.Host
		return e.store.Unspill(&c.Fragment)
	case c.rereadable():
		j = e.newJob(reading, stage)
		j.use(e.units[0])
		j.session, j.seat = e.readers, nil
		j.box, j.outputs = c.box, append(j.outputs, c)
		j.builder.Route, j.builder.Loaded = e.Plan.CPU.Routes[stage.ID], j.unit.loaded
		j.add(j.builder.Compute(stage, j.box, j.outputOperands()))
		j.offer = e.placer.Host(stage, j.box.Volume())
		j.offer.Accept()
	default:
		from := bits.TrailingZeros16(c.filled)
		j = e.newJob(downloading, stage)
		j.use(e.units[from])
		j.add(j.builder.Move(drivers.Host, c.Offset(mem.Host), drivers.Local, c.Offset(from), c.Size))
		j.read(c, from)
	}
	j.box, j.memory = c.box, memory
	j.write(c, memory)
	e.launch(j)
	return nil
}

// download has a job on a device bring the outputs that sinks read to the host.
// Where it can, it does so in its own batch, which saves a round trip for each.
func (e *engine) download(j *job) error {
	for _, c := range j.outputs {
		switch {
		case !c.Stream.Delivered() || c.filledIn(mem.Host):
		case len(j.batches) == 1:
			b := &j.batches[0]
			b.Ops = append(b.Ops, j.builder.Move(drivers.Host, c.Offset(mem.Host), drivers.Local, c.Offset(j.memory), c.Size)...)
			j.downloads += c.Size
			j.write(c, mem.Host)
		default:
			if err := e.fetch(c, mem.Host); err != nil {
				return err
			}
		}
	}
	return nil
}

// locate returns where a job finds one of its inputs.
func (e *engine) locate(j *job) func(plan.Ref) drivers.Operand {
	return func(r plan.Ref) (o drivers.Operand) {
		e.find(r).locate(&o, j.memory)
		return o
	}
}

// holder looks among a job's first few inputs for one that holds a box.
func (j *job) holder(o *drivers.Operand, s *plan.Stream, box stream.Box) bool {
	for _, c := range j.inputs[:min(len(j.inputs), 8)] {
		if c.Stream == s && c.box.Contains(box) {
			c.locate(o, j.memory)
			return true
		}
	}
	return false
}
