package educe

import (
	"errors"
	"fmt"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm/mem"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

const (
	// sampleEvery is how many cells of a stage a device computes for each tile
	// that is checked. Its first cell is always sampled.
	sampleEvery = 32
	// proofRoom is the address space that each device has after the pool, for
	// the small tile on which it proves a kernel.
	proofRoom = 4 << 20
)

var errProof = errors.New("its variant failed on a test tile")

func (e *engine) arenaSize(shared bool) int {
	if !shared {
		return e.Plan.Pool
	}
	return e.proofOffset(mem.MaxMemories)
}

func (e *engine) proofOffset(unit int) int {
	return stream.CeilDiv(e.Plan.Pool, proofRoom)*proofRoom + (unit-1)*proofRoom
}

// proofs returns a trial for each kernel that a device must prove, and makes
// room for them. One too large for that is left to the check of its first cell.
func (e *engine) proofs(u *unit, kernels []plan.Kernel, config *drivers.Config) []*conform.Trial {
	trials := make([]*conform.Trial, len(kernels))
	if u.ID == 0 {
		return trials
	}
	for i, k := range kernels {
		t, scratch := conform.Small(k.Step.Call), max(config.Scratch, k.Kernel.Scratch+conform.Guard)
		if u.Info.Board != nil && t.Bytes <= proofRoom {
			trials[i] = t
		} else if t.Bytes <= min(proofRoom, u.Info.Memory-config.Lanes*scratch) {
			trials[i], config.Memory, config.Scratch = t, max(config.Memory, t.Bytes), scratch
		}
	}
	return trials
}

// prove runs a kernel on a small tile. With no Go reference, that still shows
// whether it stays in bounds.
func (e *engine) prove(u *unit, k plan.Kernel, t *conform.Trial) error {
	memory := drivers.Local
	if u.Info.Board != nil {
		memory = drivers.Host
	}
	// Some runtimes compile at the first launch, and a proof has no second try. So it
	// gets the limit that other batches reach at their last.
	err := t.Run(e.ctx, conform.Target{
		Session: u.session, Kernel: u.loaded[k.Step.ID], Tolerance: k.Variant.Tolerance, Limit: e.HangLimit << (maxFaults - 1),
		Host: e.arena.Bytes, HostOffset: e.proofOffset(u.ID), Memory: memory, Scratch: k.Kernel.Scratch,
	})
	if err == nil || errors.Is(err, conform.ErrNoReference) {
		return nil
	}
	return fmt.Errorf("%w: %w", errProof, err)
}

// checker returns the unit that is to check the next cell that u computes of a
// stage, if any, and whether it checks the whole cell or one tile.
func (e *engine) checker(u *unit, s *plan.Stage) (checker *unit, whole bool, err error) {
	if u.ID == 0 {
		return nil, false, nil
	}
	whole = e.VerifyAll || !u.Trusted(s)
	if u.cells[s.ID]++; !whole && u.cells[s.ID]%sampleEvery != 1 {
		return nil, false, nil
	}
	reference := e.placer.Reference(s)
	if reference == nil || reference == u.Device {
		return nil, false, nil
	}
	checker = e.units[reference.ID]
	e.startUnit(checker)
	if err := e.waitUntil(func() bool { return checker.State != place.Starting }); err != nil {
		return nil, false, err
	}
	if checker.State != place.Ready {
		return nil, false, checker.failure(s)
	}
	return checker, whole, nil
}

// check issues a job that compares the outputs of another, which is about to be
// launched, with the reference. Nothing reads them until it has passed.
func (e *engine) check(subject *job, checker *unit, whole bool) error {
	s := subject.stage
	j := e.newJob(checking, s)
	j.use(checker)
	j.subject, j.box = subject.unit, j.builder.Box(len(subject.box))
	copy(j.box, subject.box)
	j.outputs = append(j.outputs, subject.outputs...)
	j.inputs = append(j.inputs, subject.inputs...)
	j.inputs = append(j.inputs, subject.outputs...)
	for _, c := range j.inputs {
		if err := e.fetch(c, mem.Host); err != nil {
			return err
		}
		j.read(c, mem.Host)
	}
	var tolerance float64
	for _, k := range subject.builder.Route.Kernels {
		tolerance = max(tolerance, k.Variant.Tolerance)
	}
	j.builder.Route, j.builder.Loaded = checker.Fit.Routes[s.ID], checker.loaded
	cells := j.outputOperands()
	j.builder.Tiles(j.box, func(tile stream.Box) { j.add(j.builder.Check(s, tile, cells, tolerance)) })
	if !whole {
		sample := j.subject.cells[s.ID] / sampleEvery % len(j.batches)
		j.batches = append(j.batches[:0], j.batches[sample])
	}
	for _, c := range j.outputs {
		c.check = j
	}
	e.launch(j)
	return nil
}

// checked lets the cells that passed be read, and voids the others.
func (e *engine) checked(j *job) {
	for _, c := range j.outputs {
		c.check, c.rejected = nil, j.void
	}
}
