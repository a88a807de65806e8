package motion

import (
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A sweeper is the routines that compare four small blocks at a time
// with every candidate, and the layout of their woven rows.
type sweeper struct {
	blockSide, maxDepth int
	layout
	run func(keys *uint32, new, old *byte, fours int, offsets *uint32, n int)
}

// A sweep is a search by a sweeper. It does not change once made.
type sweep struct {
	*sweeper
	geometry
	// Each candidate's offset in the woven rows, and its vector. They are in the
	// order in which ties are won, with repeats up to a multiple of four.
	offsets, vectors []uint32
}

// keyBytes is the room for the keys of a row of blocks, and for what a weave
// writes before its first row.
const keyBytes = regionCols + 64

func newSweep(s *sweeper, g geometry) task.Kernel {
	p := &sweep{sweeper: s, geometry: g}
	add := func(dx, dy int) {
		// Each vector of a woven row starts a cache line, and the next follows it.
		x := (g.search + dx) * s.unit
		p.offsets = append(p.offsets, uint32((g.search+dy)*s.pitch+x/32*64+x%32))
		p.vectors = append(p.vectors, packVector(dx, dy))
	}
	add(0, 0)
	for dy := -g.search; dy <= g.search; dy++ {
		for dx := -g.search; dx <= g.search; dx++ {
			add(dx, dy)
		}
	}
	for len(p.offsets)%4 != 0 {
		add(0, 0)
	}
	return task.Kernel{Run: p.runTile, Scratch: keyBytes + (s.height+regionRows+2*g.search)*s.pitch}
}

func (p *sweep) runTile(t *task.Tile) error {
	keys, new, old := stream.Lanes[uint32](t.Scratch), t.Scratch[keyBytes:], t.Scratch[keyBytes+p.height*p.pitch:]
	p.eachRegion(t, func(s sheet, _ bool) {
		candidates, woven := len(p.offsets), 0
		if p.still(s) {
			candidates = 4
		}
		for row := range s.rows {
			y := row * p.block
			ready := y + 2*p.search + p.height
			p.weave(&old[woven*p.pitch], s.old.row(woven), s.old.stride, p.extent(s.cols), ready-woven)
			woven = ready
			p.weave(&new[0], s.new.row(y), s.new.stride, s.cols*p.block, p.height)
			p.run(&keys[0], &new[0], &old[y*p.pitch], stream.CeilDiv(s.cols, 4), &p.offsets[0], candidates)
			vectors, cost := stream.Lanes[uint32](s.vectors.from(0, row).data)[:s.cols], stream.Lanes[uint32](s.cost.from(0, row).data)[:s.cols]
			for i, key := range keys[:s.cols] {
				vectors[i], cost[i] = p.vectors[key&(1<<placeBits-1)], key>>placeBits
			}
		}
	})
	return nil
}
