package mpeg2

import (
	"strconv"
	"strings"
	"sync"
)

// The variable-length codes of ITU-T H.262, annex B, without their sign bits.
const (
	// Table B.1, for address increments from 1 to 33.
	incrementCodes = "1 011 010 0011 0010 00011 00010 0000111 0000110 00001011 00001010 00001001 00001000 00000111 00000110 " +
		"0000010111 0000010110 0000010101 0000010100 0000010011 0000010010 00000100011 00000100010 00000100001 " +
		"00000100000 00000011111 00000011110 00000011101 00000011100 00000011011 00000011010 00000011001 " +
		"00000011000"
	// Table B.9, for coded block patterns from 0 to 63.
	patternCodes = "000000001 01011 01001 001101 1101 0010111 0010011 00011111 1100 0010110 0010010 00011110 10011 00011011 " +
		"00010111 00010011 1011 0010101 0010001 00011101 10001 00011001 00010101 00010001 001111 00001111 " +
		"00001101 000000011 01111 00001011 00000111 000000111 1010 0010100 0010000 00011100 001110 00001110 " +
		"00001100 000000010 10000 00011000 00010100 00010000 01110 00001010 00000110 000000110 10010 00011010 " +
		"00010110 00010010 01101 00001001 00000101 000000101 01100 00001000 00000100 000000100 111 01010 01000 " +
		"001100"
	// Table B.10, for motion codes from 0 to 16.
	motionCodes = "1 01 001 0001 000011 0000101 0000100 0000011 000001011 000001010 000001001 0000010001 0000010000 " +
		"0000001111 0000001110 0000001101 0000001100"
	// Tables B.12 and B.13, for the bits in a difference of DC levels, from 0 to 8.
	lumaSizeCodes   = "100 00 01 101 110 1110 11110 111110 1111110"
	chromaSizeCodes = "00 01 10 110 1110 11110 111110 1111110 11111110"
)

// Table B.14. For each run of zeros, it lists the levels from 1 up.
var levelCodes = []string{
	"11 0100 00101 0000110 00100110 00100001 0000001010 000000011101 000000011000 000000010011 000000010000 " +
		"0000000011010 0000000011001 0000000011000 0000000010111 00000000011111 00000000011110 00000000011101 " +
		"00000000011100 00000000011011 00000000011010 00000000011001 00000000011000 00000000010111 00000000010110 " +
		"00000000010101 00000000010100 00000000010011 00000000010010 00000000010001 00000000010000 " +
		"000000000011000 000000000010111 000000000010110 000000000010101 000000000010100 000000000010011 " +
		"000000000010010 000000000010001 000000000010000",
	"011 000110 00100101 0000001100 000000011011 0000000010110 0000000010101 000000000011111 000000000011110 " +
		"000000000011101 000000000011100 000000000011011 000000000011010 000000000011001 0000000000010011 " +
		"0000000000010010 0000000000010001 0000000000010000",
	"0101 0000100 0000001011 000000010100 0000000010100",
	"00111 00100100 000000011100 0000000010011",
	"00110 0000001111 000000010010",
	"000111 0000001001 0000000010010",
	"000101 000000011110 0000000000010100",
	"000100 000000010101",
	"0000111 000000010001",
	"0000101 0000000010001",
	"00100111 0000000010000",
	"00100011 0000000000011010",
	"00100010 0000000000011001",
	"00100000 0000000000011000",
	"0000001110 0000000000010111",
	"0000001101 0000000000010110",
	"0000001000 0000000000010101",
	"000000011111", "000000011010", "000000011001", "000000010111", "000000010110",
	"0000000011111", "0000000011110", "0000000011101", "0000000011100", "0000000011011",
	"0000000000011111", "0000000000011110", "0000000000011101", "0000000000011100", "0000000000011011",
}

// Table B.15, for intra blocks, as far as it differs.
var intraLevelCodes = []string{
	"10 110 0111 11100 11101 000101 000100 1111011 1111100 00100011 00100010 11111010 11111011 11111110 " +
		"11111111",
	"010 00110 1111001 00100111 00100000",
	"00101 0000111 11111100 0000001100",
	"00111 00100110",
	"000110 11111101",
	"000111 000000100",
	"0000110", "0000100", "0000101", "1111000", "1111010", "00100001", "00100101", "00100100", "000000101", "000000111", "0000001101",
}

// A code is up to 56 bits, and in its low byte how many they are.
type code uint64

func newCode(bits, length int) code { return code(bits<<8 | length) }

func (c code) length() int { return int(uint8(c)) }

// then returns c followed by next.
func (c code) then(next code) code { return c>>8<<8<<(next&63) + next + c&0xff }

const (
	// tabled bounds the levels in a levelTable. Greater ones are always escaped.
	tabled = 48
	// opening is added to the run of a predicted block's first level. No block
	// ends before that, so a 1 or -1 at its very start has a shorter code.
	opening = blockSize
)

// A levelTable codes the levels of a block.
type levelTable struct {
	runs [2 * blockSize][2 * tabled]uint32 // by run, and by level from -tabled on
	end  code
}

func escaped(run, level int) code { return newCode(1<<18|run%opening<<12|level&0xfff, 24) }

type codeTables struct {
	increments, patterns, motions []code
	sizes                         [2][]code
	levels                        [2]levelTable // by intra_vlc_format
	// changes holds, for each f_code, the changes in a part of a vector, which wrap around.
	changes [mostCode + 1][]code
	// scan lists the places of a block in zigzag order.
	scan [blockSize]uint8
}

var tables = sync.OnceValue(func() *codeTables {
	t := &codeTables{
		increments: parseCodes(incrementCodes), patterns: parseCodes(patternCodes), motions: parseCodes(motionCodes),
		sizes: [2][]code{parseCodes(lumaSizeCodes), parseCodes(chromaSizeCodes)},
	}
	for run := range t.levels[0].runs {
		for i := range t.levels[0].runs[run] {
			t.levels[0].runs[run][i] = uint32(escaped(run, i-tabled))
		}
	}
	t.levels[0].set(0, levelCodes)
	t.levels[0].set(opening, levelCodes)
	t.levels[0].set(opening, []string{"1"})
	t.levels[1] = t.levels[0]
	t.levels[1].set(0, intraLevelCodes)
	t.levels[0].end, t.levels[1].end = newCode(0b10, 2), newCode(0b0110, 4)
	for fCode := range t.changes {
		limit, extra := int(reach(uint8(fCode))), max(fCode, 1)-1
		changes := make([]code, 2*limit)
		for n := range limit {
			size, rest := t.motions[n>>extra+1], n&(1<<extra-1)
			changes[n+1], changes[2*limit-1-n] = size.then(newCode(rest, 1+extra)), size.then(newCode(1<<extra|rest, 1+extra))
		}
		changes[0], t.changes[fCode] = t.motions[0], changes
	}
	scan := t.scan[:0]
	for diagonal := range 2*side - 1 {
		for i := max(diagonal-side+1, 0); i <= min(diagonal, side-1); i++ {
			u, v := i, diagonal-i
			if diagonal%2 == 1 {
				u, v = v, u
			}
			scan = append(scan, uint8(u*side+v))
		}
	}
	return t
})

// set enters the codes for the runs from first on, each followed by its sign.
func (t *levelTable) set(first int, runs []string) {
	for run, text := range runs {
		for i, c := range parseCodes(text) {
			t.runs[first+run][tabled+1+i], t.runs[first+run][tabled-1-i] = uint32(c.then(newCode(0, 1))), uint32(c.then(newCode(1, 1)))
		}
	}
}

func parseCodes(text string) (codes []code) {
	for word := range strings.FieldsSeq(text) {
		bits, _ := strconv.ParseUint(word, 2, 16) // the tables are sound
		codes = append(codes, newCode(int(bits), len(word)))
	}
	return codes
}
