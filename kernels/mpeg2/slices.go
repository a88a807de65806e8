package mpeg2

import (
	"math/bits"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Slices is mpeg2_slices.
var Slices = &task.Task{
	Name: "mpeg2_slices",
	Doc: `Write the bytes of an MPEG-2 video stream.

Each row of macroblocks is a slice, coded by itself on the CPU. The first of a
picture starts with its headers, and the last of all ends the sequence. qscale
and gop must be those that mpeg2_transform was given.`,
	In: []task.Port{
		{Name: "modes", Doc: "From mpeg2_transform."},
		{Name: "levels", Doc: "From mpeg2_transform."},
		{Name: "codes", Doc: "From mpeg2_range."},
		{Name: "more", Doc: "A comparison for each frame, of shape [frames, 1, 1]: whether another follows."},
	},
	Out: []task.Port{{Name: "out", Doc: "The bytes. Their number is unknown until the run ends."}},
	Params: []task.Param{
		qscaleParam, gopParam, widthParam, heightParam,
		{Name: "aspect", Doc: "1 for square pixels, or 2, 3 or 4 for a picture of 4:3, 16:9 or 2.21:1.", Default: task.Int(1), Min: 1, Max: 4},
		{Name: "rate", Doc: "From 1 to 8, for 23.976, 24, 25, 29.97, 30, 50, 59.94 or 60 frames a second.", Default: task.Int(3), Min: 1, Max: 8},
		{Name: "times", Doc: "Multiplies the rate.", Default: task.Int(1), Min: 1, Max: 4},
		{Name: "over", Doc: "Divides the rate.", Default: task.Int(1), Min: 1, Max: 32},
		{Name: "primaries", Doc: "The colour primaries, as ITU-T H.273 numbers them. 2 is unspecified.", Default: task.Int(unspecified), Min: 1, Max: 255},
		{Name: "transfer", Doc: "The transfer characteristics, likewise.", Default: task.Int(unspecified), Min: 1, Max: 255},
		{Name: "matrix", Doc: "The matrix coefficients, likewise.", Default: task.Int(unspecified), Min: 1, Max: 255},
	},
	Bind: bindSlices,
	Reference: func(c *task.Call, t *task.Tile) error {
		slicesTile(c, t, writeBlocks)
		return nil
	},
	Version: "1",
}

var (
	widthParam  = task.Param{Name: "width", Doc: "Of the picture, in pixels.", Default: task.Int(macro), Min: 1, Max: 1<<14 - 1}
	heightParam = task.Param{Name: "height", Doc: "Of the picture, in pixels.", Default: task.Int(macro), Min: 1, Max: 1<<14 - 1}
)

const (
	// mostMacroblock bounds the bytes of a macroblock in which every level is escaped.
	mostMacroblock = 12 + blocks*(3*blockSize+1)
	// mostHeaders bounds the other bytes of a slice, and what a writer spoils.
	mostHeaders = 192
	// dcStart is what the first of some intra blocks is coded against.
	dcStart = 128
)

func bindSlices(c *task.Call) error {
	for _, p := range []task.Param{widthParam, heightParam} {
		if c.Int(p.Name)%4096 == 0 { // its low 12 bits could make a start code
			return &task.ParamError{Param: p, Value: c.Args[p.Name], Want: "no multiple of 4096, which MPEG-2 forbids"}
		}
	}
	s := newSequence(c)
	err := checkInputs(c, "pass the results of mpeg2_transform and mpeg2_range, and the width and height of their picture", func(first stream.Type) []stream.Type {
		modes := grid(stream.Array(stream.U8, s.width, s.height, first.Outer().Size), modeElem)
		return []stream.Type{modes, levelsType(modes), perFrame(modes, codesElem), perFrame(modes, stream.U8.WithMax(1))}
	})
	if err != nil {
		return err
	}
	slices := c.In[0].WithElem(stream.U8).Dims
	columns := slices[0].Size
	slices[0].Size = 1
	c.Read(across(columns, 1, 0))
	c.Read(across(columns*blocks, 1, 0))
	c.Read(whole(c.In[2]))
	c.Read(whole(c.In[3]))
	c.WriteBetween(task.Rate{Elem: stream.U8, Most: mostHeaders + columns*mostMacroblock, Loose: true}, slices)
	c.Derived = s
	return nil
}

// A slice is the state of one that is being written.
type slice struct {
	writer
	*codeTables
	write       blockWriter
	intraLevels *levelTable
	codes       [2]uint8
	predicted   bool   // it is part of a P picture
	left        vector // what the next vector is coded against
	dc          [3]int // and the next intra block of each plane
}

func slicesTile(c *task.Call, t *task.Tile, write blockWriter) {
	q, _ := c.Derived.(*sequence)
	eachRow(t, func(y, frame int) {
		s := slice{
			writer: writer{out: c.Room(t, 0, 0, y, frame)}, codeTables: tables(), write: write, intraLevels: &tables().levels[q.intraFormat(frame)],
			codes: row[[2]uint8](t.In[2], 0, 0, frame)[0], predicted: frame%q.gop != 0, dc: [3]int{dcStart, dcStart, dcStart},
		}
		if y == 0 {
			q.pictureHeaders(&s.writer, frame, s.codes)
		}
		q.sliceHeader(&s.writer, y)
		s.macroblocks(row[mode](t.In[0], 0, y, frame), row[block](t.In[1], 0, y, frame))
		if s.align(); y == c.Space[1]-1 && row[uint8](t.In[3], 0, 0, frame)[0] == 0 {
			s.start(sequenceEnd)
		}
		c.Emit(t, 0, s.out[:s.at/8], 0, y, frame)
	})
}

func (s *slice) macroblocks(modes []mode, levels []block) {
	skipped := 0
	for x, m := range modes {
		intra := m.intra != 0 || !s.predicted
		if m.pattern &= 1<<blocks - 1; !intra {
			s.dc = [3]int{dcStart, dcStart, dcStart}
			if m == (mode{}) && x > 0 && x < len(modes)-1 {
				s.left = vector{}
				skipped++
				continue
			}
		}
		for ; skipped >= len(s.increments); skipped -= len(s.increments) {
			s.put(0b00000001000, 11)
		}
		if intra {
			s.code(s.increments[skipped])
			s.intra(levels[x*blocks:])
		} else if s.code(s.increments[skipped].then(s.inter(m))); m.pattern != 0 {
			s.at, s.held = s.write(s.out, s.at, s.held, &s.levels[0], levels[x*blocks:], int(m.pattern), false)
		}
		skipped = 0
	}
}

func (s *slice) intra(levels []block) {
	if s.left = (vector{}); s.predicted {
		s.put(0b00011, 5)
	} else {
		s.put(0b1, 1)
	}
	for b := range blocks {
		plane, dc := max(b-3, 0), int(uint8(levels[b][0]))
		change := dc - s.dc[plane]
		size := bits.Len(uint(abs(change)))
		s.code(s.sizes[min(plane, 1)][size].then(newCode((change+change>>63)&(1<<size-1), size)))
		s.dc[plane] = dc
		s.at, s.held = s.write(s.out, s.at, s.held, s.intraLevels, levels, 1<<(blocks-1-b), true)
	}
}

// inter returns the type, vector and pattern of a predicted macroblock.
func (s *slice) inter(m mode) code {
	across, down := s.changes[s.codes[0]], s.changes[s.codes[1]]
	motion := across[int(m.x-s.left.x)&(len(across)-1)].then(down[int(m.y-s.left.y)&(len(down)-1)])
	switch s.left = m.vector; {
	case m.pattern == 0:
		return newCode(0b001, 3).then(motion)
	case m.vector == vector{}:
		return newCode(0b01, 2).then(s.patterns[m.pattern])
	}
	return newCode(0b1, 1).then(motion).then(s.patterns[m.pattern])
}
