package separable

import (
	"github.com/accelnode/accelnode/host/move"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

const (
	// A chunk has about chunkRows results or samples, whichever are more.
	chunkRows = 768
	// maxPolyphaseTaps bounds the scratch.
	maxPolyphaseTaps = 1 << 12
)

// These make rows of wide bytes, each from the next record of a table.
func pairsSingle(to, from, record, table *byte, tableSize, recordSize, pairs int)
func pairsDouble(to, from, record, table *byte, tableSize, recordSize, pairs int)

// A polyphase resamples sound. Results that are whole periods apart have the same
// weights, so it cuts a tile into such segments. Each lane of a row then follows
// one channel of one segment, a chunk of results at a time.
type polyphase struct {
	*filter
	*tables
	*pass
	pairs             func(to, from, record, table *byte, tableSize, recordSize, pairs int)
	widener, narrower conversion
	chunk, rows       int // results, and the most rows of them or of their samples
}

// newPolyphase returns the kernel for a call, if it suits one.
func newPolyphase(c *task.Call) (task.Kernel, bool) {
	f := c.Derived.(*filter)
	k := &polyphase{filter: f, tables: f.tables(), pass: &f.passes[len(f.passes)-1]}
	if !f.sound || len(f.passes) > 2 || k.taps == 0 || k.taps > maxPolyphaseTaps || k.step == stream.Whole(1) {
		return task.Kernel{}, false
	}
	if k.pairs = pairsSingle; k.precision == double {
		k.pairs = pairsDouble
	}
	k.widener, k.narrower = f.vectorConversions()
	k.chunk = roundUp(max(chunkRows, k.taps)*k.step.Den/max(k.step.Num, k.step.Den), 2)
	k.rows = max(k.chunk, k.step.Times(k.chunk)+k.taps) + 2
	return task.Kernel{Run: k.run, Scratch: k.rows * (2*wide + k.lanes()*max(f.in.Size(), f.out.Size()))}, true
}

func (k *polyphase) lanes() int { return wide / k.size() }

// share returns the channels in a row, and the length of a segment, that waste the fewest lanes.
func (k *polyphase) share(channels, results int) (group, length int) {
	least := 0
	for g := min(channels, k.lanes()); g > 0; g-- {
		n := min(results, roundUp(stream.CeilDiv(results, k.lanes()/g), k.step.Den))
		if rows := stream.CeilDiv(channels, g) * n; least == 0 || rows < least-least/8 {
			group, length, least = g, n, rows
		}
	}
	return group, length
}

func (k *polyphase) run(t *task.Tile) error {
	time := len(t.Box) - 1
	in, out, results, channels := t.In[0], t.Out[0], t.Box[time], t.Box[:time].Volume()
	inSize, outSize, lanes := k.in.Size(), k.out.Size(), k.lanes()
	from, to, samples := t.Scratch, t.Scratch[k.rows*wide:], t.Scratch[2*k.rows*wide:]
	group, length := k.share(channels, results.Len())
	records, size := k.records[time], k.recordSize(k.taps)
	for i := 0; i < length; {
		// A chunk stops where the last segment does.
		segments, first := stream.CeilDiv(results.Len()-i, length), results.Lo+i
		n := min(k.chunk, length-i, results.Len()-i-(segments-1)*length)
		window := k.window(stream.Span{Lo: first, Hi: first + n})
		for channel := 0; channel < channels; channel += group {
			count := min(group, channels-channel)
			move.Sheet{
				To: samples, ToRow: lanes * inSize, From: in.Data, Start: (window.Lo-in.Box[time].Lo)*in.Stride[time] + channel*inSize,
				Step: k.step.Times(length) * in.Stride[time], FromRow: in.Stride[time], Size: count * inSize, Width: segments, Height: window.Len(),
			}.Fast()
			k.widener.rows(from, samples, 0, 0, window.Len()*lanes, 1)
			k.pairs(&to[0], &from[0], &records[first%k.step.Den*size], &records[0], len(records), size, stream.CeilDiv(n, 2))
			k.narrower.rows(samples, to, 0, 0, n*lanes, 1)
			rest := out.Data[i*out.Stride[time]+channel*outSize:]
			if count*outSize == out.Stride[time] {
				move.Sheet{
					To: rest, ToRow: length * out.Stride[time], From: samples,
					Step: lanes * outSize, FromRow: count * outSize, Size: count * outSize, Width: n, Height: segments,
				}.Fast()
				continue
			}
			for s := range segments {
				move.Rows(rest[s*length*out.Stride[time]:], samples[s*count*outSize:], out.Stride[time], lanes*outSize, count*outSize, n)
			}
		}
		i += n
	}
	return nil
}
