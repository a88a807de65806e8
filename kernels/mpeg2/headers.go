package mpeg2

import "github.com/accelnode/accelnode/host/task"

// The last bytes of start codes.
const (
	pictureStart   = 0x00
	sequenceStart  = 0xb3
	extensionStart = 0xb5
	sequenceEnd    = 0xb7
	groupStart     = 0xb8
)

// unspecified is the number of colour primaries, a transfer or a matrix that is not known.
const unspecified = 2

// A level is a set of limits within the Main profile.
type level struct {
	id                           int
	width, height, rate, samples int // rate is the greatest frame_rate_code, and samples are of luma in a second
	bitRate, buffer              int // in units of 400 bits a second, and of 16,384 bits
}

// The levels Main, High 1440 and High.
var profileLevels = [...]level{
	{8, 720, 576, 5, 10_368_000, 37_500, 112},
	{6, 1440, 1152, 8, 47_001_600, 150_000, 448},
	{4, 1920, 1152, 8, 62_668_800, 200_000, 597},
}

// frameRates holds the frames in 1,001 seconds for each frame_rate_code.
var frameRates = [...]int{1: 24000, 24024, 25025, 30000, 30030, 50050, 60000, 60060}

// A sequence is what the headers say of all pictures.
type sequence struct {
	width, height, aspect int
	rate, times, over     int
	colours               [3]int
	qscale, gop           int
}

func newSequence(c *task.Call) *sequence {
	return &sequence{
		width: c.Int("width"), height: c.Int("height"), aspect: c.Int("aspect"),
		rate: c.Int("rate"), times: c.Int("times"), over: c.Int("over"),
		colours: [3]int{c.Int("primaries"), c.Int("transfer"), c.Int("matrix")},
		qscale:  c.Int("qscale"), gop: c.Int("gop"),
	}
}

// intraFormat returns 1 where table B.15 serves intra blocks, as it suits those with
// many levels. The intra blocks of a P picture are mostly flat.
func (s *sequence) intraFormat(frame int) int {
	if frame%s.gop == 0 && s.qscale < 12 {
		return 1
	}
	return 0
}

// level returns the lowest that holds the pictures, or else the highest.
func (s *sequence) level() (l level) {
	padded := (s.width + macro - 1) &^ (macro - 1) * ((s.height + macro - 1) &^ (macro - 1))
	for _, l = range profileLevels {
		if s.width <= l.width && s.height <= l.height && s.rate <= l.rate && padded*frameRates[s.rate]*s.times <= l.samples*1001*s.over {
			break
		}
	}
	return l
}

func (s *sequence) header(w *writer) {
	const mainProfile = 4
	l := s.level()
	w.start(sequenceStart)
	w.put(s.width&0xfff, 12)
	w.put(s.height&0xfff, 12)
	w.put(s.aspect, 4)
	w.put(s.rate, 4)
	w.put(l.bitRate, 18)
	w.put(1, 1) // marker
	w.put(l.buffer, 10)
	w.put(0b01, 2) // not MPEG-1's constrained parameters; the intra matrix follows
	w.put(8, 8)
	for range blockSize - 1 {
		w.put(16, 8)
	}
	w.put(0, 1) // the other matrix is flat already

	w.start(extensionStart)
	w.put(1, 4) // of the sequence
	w.put(mainProfile<<4|l.id, 8)
	w.put(0b1_01, 3) // progressive, 4:2:0
	w.put(s.width>>12, 2)
	w.put(s.height>>12, 2)
	w.put(1, 13) // no more bit rate; marker
	w.put(0, 9)  // no more buffer; not low delay
	w.put(s.times-1, 2)
	w.put(s.over-1, 5)

	if s.colours != [3]int{unspecified, unspecified, unspecified} {
		w.start(extensionStart)
		w.put(2, 4)       // of the display
		w.put(0b101_1, 4) // any video format; colours follow
		w.put(s.colours[0]<<16|s.colours[1]<<8|s.colours[2], 24)
		w.put(s.width<<15|1<<14|s.height, 29)
	}
}

// groupHeader starts a closed group. Its time code counts whole frames a second.
func (s *sequence) groupHeader(w *writer, frame int) {
	perSecond := min((frameRates[s.rate]*s.times-1)/(1001*s.over)+1, 60)
	seconds := frame / perSecond
	w.start(groupStart)
	w.put(seconds/3600%24, 6) // after a 0: no frames are dropped
	w.put(seconds/60%60, 6)
	w.put(1, 1) // marker
	w.put(seconds%60, 6)
	w.put(frame%perSecond, 6)
	w.put(0b10, 2)
}

// pictureHeaders writes all that comes before the first slice of a frame. Play can
// start at any I picture, since each repeats the sequence's header.
func (s *sequence) pictureHeaders(w *writer, frame int, codes [2]uint8) {
	const unused = 15
	age := frame % s.gop
	if age == 0 {
		s.header(w)
		s.groupHeader(w, frame)
		codes = [2]uint8{unused, unused}
	}
	w.start(pictureStart)
	w.put(age%1024, 10)
	w.put(1+min(age, 1), 3) // I or P
	w.put(0xffff, 16)       // the bit rate varies
	if age > 0 {
		w.put(0b0_111, 4) // MPEG-1's vector range is unused
	}
	w.put(0, 1)

	w.start(extensionStart)
	w.put(8, 4) // of the picture's coding
	w.put(int(max(codes[0], 1)), 4)
	w.put(int(max(codes[1], 1)), 4)
	w.put(unused<<4|unused, 8)
	w.put(0b00_11, 4)   // DC of 8 bits; a frame
	w.put(0b0_1_0_0, 4) // no first field; frame prediction and DCT only; no concealment; a linear quantiser
	w.put(s.intraFormat(frame), 1)
	w.put(0b0_0_1_1_0, 5) // zigzag; no repeat; progressive chroma and frame; not composite
}

func (s *sequence) sliceHeader(w *writer, y int) {
	const tall = 2800
	if s.height > tall {
		w.start(y%128 + 1)
		w.put(y/128, 3)
	} else {
		w.start(y + 1)
	}
	w.put(s.qscale<<1, 6)
}
