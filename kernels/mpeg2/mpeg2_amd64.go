package mpeg2

import (
	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./mpeg2 -out ../mpeg2/mpeg2_amd64.s

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2 {
		return
	}
	add := func(to *task.Task, run func(c *task.Call, t *task.Tile)) {
		to.Variants = append(to.Variants, task.Variant{Name: "avx2", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
			const tileRows = 4
			return task.Kernel{Tile: []int{c.Space[0], tileRows}, Run: func(t *task.Tile) error {
				run(c, t)
				return nil
			}}, nil
		}})
	}
	add(Search, func(c *task.Call, t *task.Tile) { searchTile(c, t, func(s search) { searchAVX2(&s) }) })
	add(Transform, func(c *task.Call, t *task.Tile) { transformTile(c, t, strip.codeAVX2) })
	add(Slices, func(c *task.Call, t *task.Tile) { slicesTile(c, t, writeBlocksAVX2) })
}

// batchSize keeps a batch's samples and levels near the first-level cache.
const batchSize = 32

// A batch is some macroblocks of a strip. Each step is done for all of them before the
// next, over a set with a bit for each, so that no branch depends on one block.
// The generator of the assembly has a copy of its fields.
type batch struct {
	lanes         [blocks]lane
	modes         []mode
	quiet, excess int // what a block must miss by to be tried, and 16 times the burden past the spread that is intra

	// What predictAVX2 finds: which are intra, and which miss by enough, in four luma blocks and in u, u, v and v.
	intra uint64
	loud  [8]uint64
}

// A lane is the same block of each macroblock.
type lane struct {
	source, old, out plane
	levels           *block
	step, bit        int // from one macroblock to the next, and in a pattern
}

func (s strip) codeAVX2() {
	b := batch{quiet: int(s.inter.quiet), excess: 16 * (intraPrice*s.qscale + 1)}
	for i := range b.lanes {
		b.lanes[i] = lane{blockOf(&s.source, 0, i), blockOf(&s.old, 0, i), blockOf(&s.out, 0, i), nil, macro >> (i / 4), 1 << (blocks - 1 - i)}
	}
	for first := 0; first < len(s.modes); first += batchSize {
		b.modes, b.intra, b.loud = s.modes[first:min(first+batchSize, len(s.modes))], 0, [8]uint64{}
		for i := range b.lanes {
			b.lanes[i].levels = &s.levels[first*blocks+i]
		}
		predictAVX2(&b)
		for pair, loud := range [...]uint64{b.loud[0] | b.loud[1], b.loud[2] | b.loud[3], b.loud[4] | b.loud[6]} {
			b.code((*[2]lane)(b.lanes[2*pair:]), loud&^b.intra, &s.inter)
			b.code((*[2]lane)(b.lanes[2*pair:]), b.intra, &s.intra)
		}
		for i := range b.lanes {
			l := &b.lanes[i]
			l.source.at += batchSize * l.step
			l.old.at += batchSize * l.step
			l.out.at += batchSize * l.step
		}
	}
}

func (b *batch) code(pair *[2]lane, which uint64, q *quantiser) {
	if which != 0 {
		left, right := quantiseAVX2(pair, &b.modes[0], which, q)
		rebuildAVX2(&pair[0], left, q)
		rebuildAVX2(&pair[1], right, q)
	}
}

//go:noescape
func searchAVX2(s *search)

// predictAVX2 writes the predictions, clears the levels, and chooses what is intra.
//
//go:noescape
func predictAVX2(b *batch)

// quantiseAVX2 sets the levels and patterns of some pairs of blocks, and returns which are coded.
//
//go:noescape
func quantiseAVX2(pair *[2]lane, modes *mode, which uint64, q *quantiser) (left, right uint64)

// rebuildAVX2 adds what the levels of some blocks stand for to their predictions.
//
//go:noescape
func rebuildAVX2(l *lane, which uint64, q *quantiser)

func writeBlocksAVX2(out []byte, at int, held uint64, table *levelTable, levels []block, pattern int, intra bool) (end int, last uint64)
