package mpeg2

import (
	"encoding/binary"
	"math/bits"
)

// A writer appends bits to memory, highest first. It spoils up to 8 bytes past them.
type writer struct {
	out  []byte
	at   int    // in bits
	held uint64 // ends with those of the byte that is not full
}

// put appends up to 32 bits.
func (w *writer) put(value, length int) {
	w.held = w.held<<(length&63) | uint64(value)
	binary.BigEndian.PutUint64(w.out[w.at>>3:], w.held<<(-(w.at&7+length)&63))
	w.at += length
}

func (w *writer) code(c code) { w.put(int(c.bits), int(c.length)) }

func (w *writer) align() { w.put(0, -w.at&7) }

// start begins a header or a slice.
func (w *writer) start(which int) {
	w.align()
	w.put(0x100|which, 32)
}

// difference appends the change in a DC level.
func (w *writer) difference(sizes []code, change int) {
	size := bits.Len(uint(abs(change)))
	c := sizes[size]
	w.put(int(c.bits)<<size|(change+change>>63)&(1<<size-1), int(c.length)+size)
}

// motion appends the change in a part of a vector, which wraps around.
func (w *writer) motion(motions []code, change int16, fCode uint8) {
	limit, extra := reach(fCode), int(max(fCode, 1)-1)
	if change = (change+limit)&(2*limit-1) - limit; change == 0 {
		w.code(motions[0])
		return
	}
	n := int(abs(change)) - 1
	c := motions[n>>extra+1]
	w.put((int(c.bits)<<1|sign(change))<<extra|n&(1<<extra-1), int(c.length)+1+extra)
}

func sign(n int16) int { return int(uint16(n) >> 15) }

// A blockWriter appends the levels of a block from a place in the scan on, and ends
// the block. It takes the fields of a writer, and returns those that change.
type blockWriter func(out []byte, at int, held uint64, table *levelTable, b *block, from int) (int, uint64)

func writeBlock(out []byte, at int, held uint64, table *levelTable, b *block, from int) (int, uint64) {
	w, run := writer{out, at, held}, 0
	for _, place := range tables().scan[from:] {
		level := b[place]
		switch c := table.runs[min(abs(level), 63)][run]; {
		case level == 0:
			run++
			continue
		case c.length == 0:
			w.put(1<<18|run<<12|int(level)&0xfff, 24)
		default:
			w.put(int(c.bits)<<1|sign(level), int(c.length)+1)
		}
		run = 0
	}
	w.code(table.end)
	return w.at, w.held
}
