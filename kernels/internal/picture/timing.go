package picture

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// TimingParams are the parameters of a task that changes the frame rate.
var TimingParams = []task.Param{
	{Name: "take", Doc: "How many old frames last as long as the new ones of give.", Default: task.Int(1), Min: 1, Max: 1 << 30},
	{Name: "give", Doc: "How many new frames last as long as the old ones of take.", Default: task.Int(2), Min: 1, Max: 1 << 30},
}

// Whole is the phase of a whole frame's time.
const Whole = 256

// A Timing is the old frames that pass with each new one.
type Timing stream.Ratio

// TimingOf returns the timing of a call that has TimingParams.
func TimingOf(c *task.Call) Timing { return Timing{c.Int("take"), c.Int("give")} }

// Axis returns the axis on which each new frame reads the last old frame that
// starts no later, or one that many frames after it.
func (t Timing) Axis(after int) stream.Axis {
	return stream.Axis{Origin: after, Extent: 1, Step: 1, Block: stream.Ratio(t), Order: 2}
}

// Retimed returns a type over x, y and t, with as many new frames as start within it.
func (t Timing) Retimed(old stream.Type) stream.Type {
	out := old.WithElem(old.Elem)
	out.Dims[2].Size = t.Axis(0).Count(old.Dims[2].Size)
	return out
}

// At returns the old frame of a new one, and the phase: how far past it the new one lies.
func (t Timing) At(frame int) (old, phase int) {
	return stream.Ratio(t).Times(frame), frame % t.Den * t.Num % t.Den * Whole / t.Den
}

// Reach returns how far either end of some motion can lie from a new frame.
func (t Timing) Reach(travel int) int { return stream.CeilDiv(travel*(Whole-Whole/t.Den), Whole) }

// TimingSource is the device's side of Timing.At.
const TimingSource = `#define WHOLE 256
#define PHASE(p) ((int)((p).at[2] % ARG_GIVE * ARG_TAKE % ARG_GIVE * WHOLE / ARG_GIVE))
`
