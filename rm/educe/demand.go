package educe

import (
	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// demand returns a cell, first issuing all that it takes to make it.
func (e *engine) demand(r plan.Ref) (*cell, error) {
	if c := e.find(r); c != nil {
		return c, nil
	}
	var err error
	switch step := r.Stream.From; step.Role {
	case plan.Read:
		e.scratchBox = step.Stage.Box(resize(e.scratchBox, len(step.Demand)), r.Cell)
		e.enter(e.newCell(r, e.scratchBox))
	case plan.Feed:
		for feed := e.ports[step.Stage.ID]; feed.issued <= r.Cell && err == nil; {
			err = e.pump(feed)
		}
	default:
		e.demanding = append(e.demanding, r)
		err = e.compute(step.Stage, r.Cell)
		e.demanding = e.demanding[:len(e.demanding)-1]
		if made := &e.made[step.Stage.ID]; err == nil && *made == r.Cell {
			*made++
		}
	}
	return e.find(r), err
}

// reach reads feeds until n outermost applications of a step are known to
// exist, or their number is final.
func (e *engine) reach(s *plan.Step, n int) error {
	for {
		if count, final := e.lengths.Count(s); final || count >= n {
			return nil
		}
		if err := e.pump(e.ports[e.lengths.Lagging(s).Stage.ID]); err != nil {
			return err
		}
	}
}

// begin returns a job for a cell of a stage, with its inputs demanded. The
// job's box is empty if the stage ends before that cell.
func (e *engine) begin(kind jobKind, s *plan.Stage, number int) (*job, error) {
	j := e.newJob(kind, s)
	j.box = s.Box(j.builder.Box(len(s.Cell)), number)
	if j.box.Empty() {
		return j, nil
	}
	outer := &j.box[len(j.box)-1]
	if err := e.reach(s.Root, outer.Hi); err != nil {
		return nil, err
	}
	count, _ := e.lengths.Count(s.Root)
	if outer.Hi = min(outer.Hi, count); outer.Empty() {
		return j, nil
	}
	var err error
	if j.refs, err = j.builder.Reads(j.refs, s.Root, j.box, e.reach); err != nil {
		return nil, err
	}
	for _, r := range j.refs {
		c, err := e.demand(r)
		if err != nil {
			return nil, err
		}
		j.inputs = append(j.inputs, c)
	}
	e.marks++
	distinct := j.inputs[:0]
	for _, c := range j.inputs {
		if c.mark != e.marks {
			c.mark, distinct = e.marks, append(distinct, c)
		}
	}
	j.inputs = distinct
	return j, nil
}

// compute issues one cell of a stage.
func (e *engine) compute(s *plan.Stage, number int) error {
	j, err := e.begin(computing, s, number)
	if err != nil {
		return err
	}
	for _, out := range s.Root.Out {
		if r := (plan.Ref{Stream: out, Cell: number}); out.Used() && e.find(r) == nil {
			j.outputs = append(j.outputs, e.newCell(r, j.box))
		}
	}
	if err := e.choose(j); err != nil {
		return err
	}
	u := j.unit
	checker, whole, err := e.checker(u, s)
	if err != nil {
		return err
	}
	j.memory = u.memoryFor(s)
	if err := e.reserve(j, checker != nil); err != nil {
		return err
	}
	if err := e.attach(j); err != nil {
		return err
	}
	j.builder.Route, j.builder.Loaded = u.Fit.Routes[s.ID], u.loaded
	cells := j.outputOperands()
	j.builder.Tiles(j.box, func(tile stream.Box) { j.add(j.builder.Compute(s, tile, cells)) })
	for _, c := range j.outputs {
		if c.unchecked = j.unchecked; u.ID != 0 && !whole {
			c.unchecked |= 1 << u.ID
		}
		e.enter(c)
	}
	j.offer.Accept()
	if checker != nil {
		err = e.check(j, checker, whole)
	} else if j.memory != mem.Host {
		err = e.download(j)
	}
	if err != nil {
		return err
	}
	e.launch(j)
	return e.poll()
}

// choose gives a job the device that would finish it first, and waits for one
// to start if none is ready.
func (e *engine) choose(j *job) error {
	traffic := func(d *place.Device) (up, down int) {
		memory := e.units[d.ID].memoryFor(j.stage)
		for _, c := range j.inputs {
			if c.filledIn(memory) {
				continue
			}
			if memory != mem.Host {
				up += c.Size
			}
			if !c.filledIn(mem.Host) && !c.rereadable() {
				down += c.Size
			}
		}
		if memory != mem.Host {
			down += j.stage.Delivered()
		}
		return up, down
	}
	for {
		if j.offer = e.placer.Choose(j.stage, j.box.Volume(), traffic); j.offer.Device != nil {
			j.use(e.units[j.offer.Device.ID])
			return nil
		}
		if err := e.awaitDevice(j.stage); err != nil {
			return err
		}
	}
}

// outputOperands returns where each output of the job's root goes. One that
// the job does not store has no box.
func (j *job) outputOperands() []drivers.Operand {
	j.operands = resize(j.operands, len(j.stage.Root.Out))
	stored := j.outputs
	for i, out := range j.stage.Root.Out {
		if j.operands[i].Box = nil; len(stored) > 0 && stored[0].Stream == out {
			stored[0].locate(&j.operands[i], j.memory)
			stored = stored[1:]
		}
	}
	return j.operands
}
