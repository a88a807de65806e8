package motion

import (
	_ "embed"
	"math"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/internal/chunk"
)

//go:embed search.cl
var openCLSource string

var openCL = task.Variant{Name: "opencl", Kind: task.OpenCL, Prepare: func(c *task.Call) (task.Kernel, error) {
	var layouts []groupLayout
	var tunings []task.Tuning
	for _, w := range groupWishes(c.Int("block")) {
		if l := w.fit(c); !slices.Contains(layouts, l) {
			layouts, tunings = append(layouts, l), append(tunings, l.tuning())
		}
	}
	return task.Kernel{Program: chunk.Program(c, "search.cl", openCLSource, "motion_search", tunings...)}, nil
}}

const (
	// localMemory is the least that OpenCL 1.2 promises, less some for the runtime.
	localMemory = 31 << 10
	// pieceSide is the most candidates along a piece: all of the default range.
	pieceSide = 33
)

// A groupWish is the most that a work-group should take on. search.cl explains the terms.
type groupWish struct {
	items int // in the group
	lanes int // work-items for each block
	run   int
}

// groupWishes lists the candidates for a block size, the default first. Long runs
// reuse the most loads. But a frame has few large blocks, so those need short
// runs to fill a card. The last wish suits a device with few registers.
func groupWishes(block int) []groupWish {
	modest := groupWish{64, 32, 11}
	switch {
	case block < 16:
		return []groupWish{{256, 11, 33}, {256, 33, 33}, {128, 11, 17}, modest}
	case block == 16:
		return []groupWish{{128, 11, 33}, {256, 33, 33}, {256, 99, 11}, modest}
	default:
		return []groupWish{{256, 99, 11}, {256, 66, 17}, {256, 256, 5}, modest}
	}
}

// A groupLayout is a wish cut to fit one call.
type groupLayout struct {
	blocks, lanes int
	run           int
	cols, runs    int // of a piece
	across, down  int // pieces in the window
}

func (w groupWish) fit(c *task.Call) groupLayout {
	block, span, e := c.Int("block"), 2*c.Int("search")+1, c.In[0].Elem
	var l groupLayout
	// A cost and its place in a run share 32 bits.
	l.run = evenPart(span, min(w.run, int(math.MaxUint32/(uint64(block*block)*e.Max+1))))
	runs := stream.CeilDiv(span, l.run)
	for side := pieceSide; ; side-- {
		l.cols, l.runs = evenPart(span, side), evenPart(runs, max(side/l.run, 1))
		l.across, l.down = stream.CeilDiv(span, l.cols), stream.CeilDiv(runs, l.runs)
		l.lanes = evenPart(l.cols*l.runs, w.lanes)
		for l.blocks = max(w.items/l.lanes, 1); l.blocks > 0; l.blocks-- {
			if l.localBytes(block, e.Size()) <= localMemory {
				return l
			}
		}
	}
}

// evenPart returns the least size that cuts n into as few parts as most does.
func evenPart(n, most int) int { return stream.CeilDiv(n, stream.CeilDiv(n, most)) }

// localBytes adds up the kernel's local arrays.
func (l groupLayout) localBytes(block, sample int) int {
	pitch := func(samples int) int { return stream.CeilDiv(samples*sample, chunk.Size) * chunk.Size }
	return block*pitch(l.blocks*block) + (l.runs*l.run+block-1)*pitch(l.blocks*block+l.cols) + 8*l.lanes*l.blocks
}

func (l groupLayout) tuning() task.Tuning {
	d := task.Defines{}
	d.SetInt("RUN", l.run)
	d.SetInt("PIECE_COLS", l.cols)
	d.SetInt("PIECE_RUNS", l.runs)
	d.SetInt("PIECES_ACROSS", l.across)
	d.SetInt("PIECES_DOWN", l.down)
	return task.Tuning{Group: [2]int{l.lanes, l.blocks}, PerGroup: [2]int{l.blocks, 1}, Defines: d}
}
