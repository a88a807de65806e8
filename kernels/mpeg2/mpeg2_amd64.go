package mpeg2

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/task"
)

//go:generate go run -C ../_gen ./mpeg2 -out ../mpeg2/mpeg2_amd64.s

func init() {
	if !cpu.X86.HasAVX2 || !cpu.X86.HasBMI2 {
		return
	}
	searches := &tries{missAVX2, descendAVX2, tryRingAVX2}
	vectorised := &routines{fetchAVX2, storeAVX2, measureAVX2, codePairAVX2}
	Search.Variants = append(Search.Variants, onCPU("avx2", unsafe.Sizeof(probe{}), func(c *task.Call, t *task.Tile) {
		searchTile(c, t, as[probe](t.Scratch), searches)
	}))
	Transform.Variants = append(Transform.Variants, onCPU("avx2", unsafe.Sizeof(macroblock{}), func(c *task.Call, t *task.Tile) {
		transformTile(c, t, as[macroblock](t.Scratch), vectorised)
	}))
	Slices.Variants = append(Slices.Variants, onCPU("avx2", 0, func(c *task.Call, t *task.Tile) { slicesTile(c, t, writeBlockAVX2) }))
}

func missAVX2(p *probe, block, old []byte, v vector) int
func descendAVX2(p *probe, block, old []byte)
func tryRingAVX2(p *probe, block, old []byte)
func fetchAVX2(s *samples, at *site, y, u, v []byte)
func storeAVX2(s *samples, at *site, y, u, v []byte)
func measureAVX2(m *macroblock)
func codePairAVX2(levels *[2]block, source, picture *pair, q *quantiser) int
func writeBlockAVX2(out []byte, at int, held uint64, table *levelTable, b *block, from int) (end int, last uint64)
