package educe

import (
	"math"
	"slices"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/plan"
)

// A cell is a box of a stored stream that has been demanded. A cell of a file
// may have no copy anywhere, since it can be read at any time.
type cell struct {
	mem.Fragment
	plan.Ref
	box    stream.Box
	stride []int

	// filled has a bit for each memory whose room holds the data or has a job,
	// in makers, on its way to fill it.
	filled uint16
	makers [mem.MaxMemories]*job
	// check, if set, must pass before the cell is read.
	check    *job
	rejected bool
	// unchecked has a bit for each unit whose unchecked results went into the cell.
	unchecked uint16
	// dead says that it has left the directory, and goes with its last user.
	dead bool
	// mark is the job that listed it last.
	mark int
}

func (c *cell) filledIn(memory int) bool { return c.filled&(1<<memory) != 0 }

func (c *cell) rereadable() bool { return c.Stream.From.Role == plan.Read }

// locate sets o to the cell's room in a memory.
func (c *cell) locate(o *drivers.Operand, memory int) {
	o.Memory, o.Offset, o.Box, o.Stride = drivers.Host, c.Offset(memory), c.box, c.stride
	if memory != mem.Host {
		o.Memory = drivers.Local
	}
}

// The directory finds the cells that are alive.
type directory struct {
	cells []map[int]*cell // by stream, then number
	alive []*cell
	spare []*cell

	// Most cells can go once every job of this phase that reads them is issued.
	// Precious ones stay until all results are delivered, so that the rest can
	// be made again, in a later phase or after a fault.
	toIssue, toDeliver *plan.Liveness
	cursors            []int
	made               []int      // by stage, how many of its first cells are issued
	demanding          []plan.Ref // the cells whose inputs are being issued
	dying              int        // bytes of dead cells that are still in use
	newCells, newBytes int        // since the last sweep
}

func (d *directory) init(p *plan.Plan, lengths *plan.Lengths) {
	for _, s := range p.Streams {
		d.cells = append(d.cells, map[int]*cell{})
		if s.Precious && d.toDeliver == nil {
			d.toDeliver = p.Liveness(lengths)
		}
	}
	d.toIssue, d.cursors, d.made = p.Liveness(lengths), make([]int, len(p.Sinks)), make([]int, len(p.Stages))
}

func (d *directory) find(r plan.Ref) *cell { return d.cells[r.Stream.ID][r.Cell] }

// newCell returns the cell that some applications write. It is not yet entered.
func (d *directory) newCell(r plan.Ref, apps stream.Box) *cell {
	c, rank := pop(&d.spare), len(r.Stream.Type.Dims)
	// A spare has no room, users or makers left, and clearing those again takes time.
	c.Ref, c.box, c.stride = r, resize(c.box, rank), resize(c.stride, rank)
	c.filled, c.unchecked, c.rejected, c.dead = 0, 0, false, false
	r.Stream.Pattern.Map(c.box, apps)
	c.Size = (stream.Pack(c.stride, c.box, r.Stream.Type.Elem.Size()) + plan.Align - 1) &^ (plan.Align - 1)
	return c
}

// pop takes the last of a list of spares, or makes a new one.
func pop[T any](spares *[]*T) *T {
	n := len(*spares)
	if n == 0 {
		return new(T)
	}
	last := (*spares)[n-1]
	*spares = (*spares)[:n-1]
	return last
}

func (d *directory) enter(c *cell) {
	d.cells[c.Stream.ID][c.Cell], d.alive = c, append(d.alive, c)
	d.newCells++
	d.newBytes += c.Size
}

// catchUp counts the cells that were issued before their turn as made. One that is
// being made again, or for another of its outputs, needs its inputs again.
func (e *engine) catchUp() {
	for _, s := range e.Plan.Streams {
		if stage := s.From.Stage; stage != nil && s.From.Role == plan.Compute {
			for e.find(plan.Ref{Stream: s, Cell: e.made[stage.ID]}) != nil {
				e.made[stage.ID]++
			}
		}
	}
	for _, r := range e.demanding {
		made := &e.made[r.Stream.From.Stage.ID]
		*made = min(*made, r.Cell)
	}
}

// sweepLazily sweeps once enough is new to be worth the time.
func (e *engine) sweepLazily() {
	const cells, bytes = 64, 256 << 10
	if e.newCells > len(e.alive)/64 && (e.newCells >= cells || e.newBytes >= bytes) {
		e.sweep()
	}
}

// sweep removes the cells that the sinks can no longer need.
func (e *engine) sweep() {
	e.newCells, e.newBytes = 0, 0
	for i, s := range e.Plan.Sinks {
		e.cursors[i] = e.ports[s.ID].issued
	}
	e.catchUp()
	e.toIssue.Update(e.cursors, e.made, e.phase)
	if e.toDeliver != nil {
		for i, s := range e.Plan.Sinks {
			e.cursors[i] = e.ports[s.ID].delivered
		}
		e.toDeliver.Update(e.cursors, nil, math.MaxInt)
	}
	e.remove(func(c *cell) bool {
		if c.Stream.Precious {
			return !e.toDeliver.Needed(c.Stream, c.box)
		}
		return !e.toIssue.Needed(c.Stream, c.box)
	})
}

// remove takes the cells that match out of the directory.
func (e *engine) remove(match func(*cell) bool) {
	e.alive = slices.DeleteFunc(e.alive, func(c *cell) bool {
		if !match(c) {
			return false
		}
		delete(e.cells[c.Stream.ID], c.Cell)
		c.dead = true
		e.dying += c.Size
		e.collect(c)
		return true
	})
}

// collect frees a cell if it is dead and unused.
func (e *engine) collect(c *cell) {
	if c.dead && c.Users == 0 {
		e.store.Free(&c.Fragment)
		e.dying -= c.Size
		e.directory.spare = append(e.directory.spare, c)
	}
}

// drop frees the copy of a cell in one memory.
func (e *engine) drop(c *cell, memory int) {
	e.store.Drop(&c.Fragment, memory)
	c.filled &^= 1 << memory
}
