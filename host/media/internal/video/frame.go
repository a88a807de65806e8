package video

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

const (
	marker    = "FRAME"
	sumTag    = " XSUM="
	sumDigits = 16
	maxParams = stream.MaxElemBits / 8
	maxLine   = len(marker) + len(sumTag) + sumDigits + len(" ") + maxParams + len("\n")
)

// ErrNoFrames reports an empty video.
var ErrNoFrames = errors.New("the video has no frames")

// A damage is a flaw before which every frame is whole.
type damage struct {
	frame int
	what  string
}

func (d *damage) Error() string {
	if d.frame == 0 {
		return d.flaw()
	}
	return d.flaw() + "; --salvage keeps the whole frames before it"
}

func (d *damage) flaw() string { return fmt.Sprintf("frame %d %s", d.frame, d.what) }

func (f Format) truncated(frame, got, want int) error {
	what := fmt.Sprintf("is truncated: it has %d of %d bytes", got, want)
	if f.Raw {
		what += " (is --raw right?)"
	}
	return &damage{frame, what}
}

// salvage turns damage past the first frame into a note.
func salvage(err error) (note string, rest error) {
	if d, ok := errors.AsType[*damage](err); ok && d.frame > 0 {
		return fmt.Sprintf("%s; kept frames 0 to %d and dropped the rest", d.flaw(), d.frame-1), nil
	}
	return "", err
}

// A line is a parsed FRAME line.
type line struct {
	size   int
	params [maxParams]byte
	sum    uint64
	summed bool
}

// parseLine parses the start of b, which holds a newline, maxLine bytes or all
// that is left of the video.
func parseLine(b []byte, frame int) (l line, err error) {
	b = b[:min(len(b), maxLine)]
	text, _, whole := bytes.Cut(b, []byte("\n"))
	params, marked := bytes.CutPrefix(text, []byte(marker))
	switch {
	case !whole && len(b) < maxLine && (marked || bytes.HasPrefix([]byte(marker), b)):
		return l, &damage{frame, "is truncated in its FRAME line"}
	case !marked || len(params) > 0 && !isSpace(rune(params[0])) || bytes.IndexByte(params, 0) >= 0:
		return l, &damage{frame, fmt.Sprintf("starts with %q, not a FRAME line", b[:min(len(b), 8)])}
	}
	l.size = len(text) + 1
	params = bytes.TrimRight(params, "\r")
	before, after, found := bytes.Cut(params, []byte(sumTag))
	if found && (len(after) == sumDigits || len(after) > sumDigits && after[sumDigits] == ' ') {
		var sum [8]byte
		if _, err := hex.Decode(sum[:], after[:sumDigits]); err == nil {
			l.sum, l.summed = binary.BigEndian.Uint64(sum[:]), true
			params = bytes.TrimRight(slices.Concat(before, after[sumDigits:]), "\r")
		}
	}
	if params = bytes.TrimLeft(params, " "); !whole || len(params) > maxParams {
		return l, fmt.Errorf("frame %d has parameters longer than the limit of %d bytes", frame, maxParams)
	}
	copy(l.params[:], params)
	return l, nil
}

// check reports a frame that lacks the checksum that the first one had.
func (l *line) check(frame int, sums bool) error {
	if sums && !l.summed {
		return &damage{frame, "has no XSUM checksum, though frame 0 has one"}
	}
	return nil
}

// store puts the line's part of the Params or Checksum member into dst.
func (l *line) store(member string, dst stream.View, frame int) {
	if at := dst.Data[dst.Offset(frame):]; member == stream.Params {
		copy(at, l.params[:])
	} else {
		binary.LittleEndian.PutUint64(at, l.sum)
	}
}

// appendLine appends a FRAME line, given an element of Params and one of
// Checksum. Either may be nil.
func appendLine(b, params, sum []byte) ([]byte, error) {
	b = append(b, marker...)
	if params, _, _ = bytes.Cut(params, []byte{0}); bytes.IndexByte(params, '\n') >= 0 {
		return nil, fmt.Errorf("a FRAME line cannot hold the parameters %q", params)
	}
	if sum != nil {
		b = fmt.Appendf(b, "%s%0*x", sumTag, sumDigits, binary.LittleEndian.Uint64(sum))
	}
	if len(params) > 0 {
		b = append(append(b, ' '), params...)
	}
	return append(b, '\n'), nil
}

// checkDepth reports a sample of one plane of one frame that is past the depth.
func (f Format) checkDepth(v stream.View, plane, frame int) error {
	if f.Depth == 8 || f.Depth == 16 {
		return nil
	}
	var seen uint64
	file.Each(v, func(run []byte) { seen |= union(run) })
	limit := uint64(1)<<f.Depth - 1
	if seen&^(limit*0x0001000100010001) == 0 {
		return nil
	}
	var worst uint16
	file.Each(v, func(run []byte) {
		for _, sample := range stream.Lanes[uint16](run) {
			worst = max(worst, sample)
		}
	})
	return fmt.Errorf("frame %d, plane %s: the sample %d is past the depth of %d bits, whose greatest is %d", frame, stream.YUVPlanes[plane], worst, f.Depth, limit)
}

// union returns the bitwise or of the 16-bit samples in b, in four lanes.
func union(b []byte) (seen uint64) {
	le := binary.LittleEndian
	for ; len(b) >= 64; b = b[64:] {
		seen |= le.Uint64(b) | le.Uint64(b[8:]) | le.Uint64(b[16:]) | le.Uint64(b[24:]) |
			le.Uint64(b[32:]) | le.Uint64(b[40:]) | le.Uint64(b[48:]) | le.Uint64(b[56:])
	}
	for ; len(b) >= 2; b = b[2:] {
		seen |= uint64(le.Uint16(b))
	}
	return seen
}
