package mpeg2

import (
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Range is mpeg2_range.
var Range = &task.Task{
	Name: "mpeg2_range",
	Doc: `Choose how far the vectors of each picture may reach.

With an f_code of f, they are from -8 × 2^f to 8 × 2^f - 1 halves of a pixel. A
greater one makes every short vector dearer, so a few long ones are given up.`,
	In:  []task.Port{{Name: "vectors", Doc: "From mpeg2_search."}},
	Out: []task.Port{{Name: "codes", Doc: "The f_code along x and along y, from 1 to 5, for each frame."}},
	Bind: func(c *task.Call) error {
		err := checkInputs(c, "pass the result of mpeg2_search", func(vectors stream.Type) []stream.Type {
			return []stream.Type{vectors.WithElem(vectorElem)}
		})
		if err == nil {
			c.Read(whole(c.In[0]))
			c.Write(perFrame(c.In[0], codesElem))
		}
		return err
	},
	Reference: func(_ *task.Call, t *task.Tile) error {
		eachRow(t, func(_, frame int) { row[[2]uint8](t.Out[0], 0, 0, frame)[0] = chooseCodes(t.In[0], frame) })
		return nil
	},
	Variants: openCL("range.cl", rangeSource, motionLengths),
	Version:  "1",
}

const (
	// farthest is the reach of the greatest f_code.
	farthest = 8 << mostCode
	// strayBits is about what a block loses when its vector is cut short.
	strayBits = 100
)

// reach returns the halves of a pixel that an f_code spans on either side of zero.
func reach(fCode uint8) int16 { return 8 << max(fCode, 1) }

// A tally counts the parts of vectors along one axis by their length, and by their
// distance from the one before.
type tally struct{ lengths, distances [farthest + 1]int32 }

func (t *tally) add(part, before int16) {
	t.lengths[min(int(part^part>>15), farthest)]++
	t.distances[min(abs(int(part)-int(before)), farthest)]++
}

func (t *tally) cheapest() uint8 {
	var costs [mostCode]int
	motions := tables().motions
	for n := 1; n <= farthest; n++ {
		if t.distances[n]|t.lengths[n] == 0 {
			continue
		}
		for extra := range costs {
			costs[extra] += int(t.distances[n]) * (motions[min((n-1)>>extra+1, 16)].length() + 1 + extra)
			if n >= int(reach(uint8(1+extra))) {
				costs[extra] += int(t.lengths[n]) * strayBits
			}
		}
	}
	return uint8(1 + slices.Index(costs[:], slices.Min(costs[:])))
}

func chooseCodes(vectors stream.View, frame int) [2]uint8 {
	var across, down tally
	for y := range vectors.Box[1].Hi {
		var left vector
		for _, v := range row[vector](vectors, 0, y, frame) {
			if v != (vector{}) {
				across.add(v.x, left.x)
				down.add(v.y, left.y)
			}
			left = v
		}
	}
	return [2]uint8{across.cheapest(), down.cheapest()}
}
