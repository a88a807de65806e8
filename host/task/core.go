package task

import (
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
)

// A Core is the hardware for one call, as plain data. docs/cores.md is the manual.
//
// A core works along a row of applications. After a start it gets the inputs that
// stand still along the row, and then the overlap of each one that moves. For each
// application it then gets the new columns of those, and gives each output's block.
type Core struct {
	// Name is set for a built-in core.
	Name string
	// Pack is the folder of a kernel pack. Source and Images are within it: the
	// folder of its own core's Verilog, and the manifests of bitstreams.
	Pack, Source string   `json:",omitempty"`
	Images       []string `json:",omitempty"`

	Params [6]uint16
	// Needs are values that must lie in the ranges that the core supports.
	Needs map[string]int
	// Cycles is the clocks for each application, if it is more than one for each byte.
	Cycles int
}

// Key is the same for cores that one image runs.
func (c *Core) Key() string { return fmt.Sprintf("%q %q %q %q", c.Name, c.Pack, c.Source, c.Images) }

const (
	maxCorePorts = 8
	// StepsHeld is how many steps along a row a board's memory holds, so that
	// transfers both ways overlap with the core's work.
	StepsHeld = 4
)

// OnCore returns the kernel that runs the call on a core. It adds the call's
// whole-number parameters to the core's needs, and the first input's bits as depth.
func (c *Call) OnCore(core Core) (Kernel, error) {
	p := &Program{Rank: len(c.Space), In: accesses(c.In, c.Reads), Out: accesses(c.Out, c.Writes), Core: &core}
	if len(p.In) > maxCorePorts || len(p.Out) > maxCorePorts || c.Rates != nil {
		return Kernel{}, fmt.Errorf("a core has at most %d inputs and %[1]d outputs, of a fixed rate", maxCorePorts)
	}
	for i, in := range p.In {
		if !in.slides() {
			return Kernel{}, fmt.Errorf("a core's windows must move forward along a row by whole samples and leave no gap, which that of %q does not", c.Task.Input(i).Name)
		}
	}
	if p.Traffic().In == 0 {
		return Kernel{}, errors.New("a core needs an input that moves along the row")
	}
	if core.Needs == nil {
		core.Needs = map[string]int{}
	}
	core.Needs["depth"] = c.In[0].Elem.Depth()
	for name, v := range c.Args {
		if v.Kind == IntKind {
			core.Needs[name] = v.Int
		}
	}
	return Kernel{Program: p}, nil
}

func alongRow(a stream.Axis) bool { return a.Order == 0 && a.Block.Num != 0 }

func (a Access) slides() bool {
	d := slices.IndexFunc(a.Axes, alongRow)
	if d < 0 {
		return true
	}
	step := a.Axes[d].Block
	return step.Den == 1 && step.Num > 0 && step.Num <= a.Axes[d].Most(1) && !slices.ContainsFunc(a.Axes[d+1:], alongRow)
}

// A Track is how one port's window moves along a row of applications. A column
// is all of the window at one position along the track.
type Track struct {
	Dim           int // of the stream; -1 if the window stands still, as one column
	Step, Overlap int // columns that each application adds, and those that the first needs besides
	// A column is Runs runs of Run bytes: the dimensions outside Dim, and those within.
	Runs, Run int
}

// Track returns the track of a port of a core.
func (a Access) Track() Track {
	t := Track{Dim: slices.IndexFunc(a.Axes, alongRow), Overlap: 1, Runs: 1, Run: a.Elem.Size()}
	for d, axis := range a.Axes {
		switch n := axis.Most(1); {
		case d == t.Dim:
			t.Step, t.Overlap = axis.Block.Num, n-axis.Block.Num
		case d < t.Dim:
			t.Run *= n
		default:
			t.Runs *= n
		}
	}
	return t
}

// Bytes returns the size of some columns.
func (t Track) Bytes(columns int) int { return columns * t.Runs * t.Run }

// Traffic is the bytes that a core takes at the start of a row, and that it takes
// and gives for each application.
type Traffic struct{ Start, In, Out int }

// Traffic returns that of a program with a core.
func (p *Program) Traffic() (t Traffic) {
	for _, in := range p.In {
		track := in.Track()
		t.Start, t.In = t.Start+track.Bytes(track.Overlap), t.In+track.Bytes(track.Step)
	}
	for _, out := range p.Out {
		track := out.Track()
		t.Out += track.Bytes(track.Step)
	}
	return t
}

// Step returns how many applications at a time slide through a board's memory,
// which is 0 if that is too small.
func (p *Program) Step(memory int) int {
	room := memory / StepsHeld
	for _, in := range p.In {
		if in.Track().Dim < 0 {
			room -= in.Elem.Size() // it can be sent in pieces, but no smaller ones
		}
	}
	t := p.Traffic()
	return max(room, 0) / (t.In + t.Out)
}
