package mpeg2

import "encoding/binary"

// A writer appends bits to memory, highest first. It spoils up to 8 bytes past them.
type writer struct {
	out  []byte
	at   int    // in bits
	held uint64 // ends with those of the byte that is not full
}

// put appends up to 56 bits.
func (w *writer) put(value, length int) {
	w.held = w.held<<(length&63) | uint64(value)
	binary.BigEndian.PutUint64(w.out[w.at>>3:], w.held<<(-(w.at&7+length)&63))
	w.at += length
}

func (w *writer) code(c code) { w.put(int(c>>8), c.length()) }

func (w *writer) align() { w.put(0, -w.at&7) }

// start begins a header or a slice.
func (w *writer) start(which int) {
	w.align()
	w.put(0x100|which, 32)
}

// A blockWriter appends the levels of the blocks in a pattern, and ends each. Intra ones lack
// their first level. It takes the fields of a writer, and returns those that change.
type blockWriter func(out []byte, at int, held uint64, table *levelTable, levels []block, pattern int, intra bool) (int, uint64)

func writeBlocks(out []byte, at int, held uint64, table *levelTable, levels []block, pattern int, intra bool) (int, uint64) {
	w := writer{out, at, held}
	for b := range blocks {
		if pattern>>(blocks-1-b)&1 == 0 {
			continue
		}
		scan, run := tables().scan[:], opening
		if intra {
			scan, run = scan[1:], 0
		}
		for _, place := range scan {
			switch level := int(levels[b][place]); {
			case level == 0:
				run++
				continue
			case abs(level) < tabled:
				w.code(code(table.runs[run][tabled+level]))
			default:
				w.code(escaped(run, level))
			}
			run = 0
		}
		w.code(table.end)
	}
	return w.at, w.held
}
