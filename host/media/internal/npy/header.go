// Package npy reads and writes NumPy's array files. NumPy lists axes outermost
// first and streams list them innermost first, so shapes are reversed.
//
// A Reader is safe for concurrent use. A Feed and a Writer are not.
package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// Magic starts every npy file.
const Magic = "\x93NUMPY"

const (
	maxHeader = file.MaxPeek
	maxRank   = stream.MaxRank
)

var errTruncatedHeader = errors.New("the npy header is truncated")

type header struct {
	size    int // of the header itself
	dtype   dtype
	typ     stream.Type // as it is stored
	scalar  bool
	swapped bool // big-endian
	fortran bool // the outermost dimension varies fastest
}

func (h *header) dataSize() int { return h.typ.Box().Volume() * h.typ.Elem.Size() }

func (h *header) truncated(got int) error {
	return fmt.Errorf("the array is truncated: it has %d of %d bytes", got, h.dataSize())
}

// readHeader parses a header, given a function that returns the first n bytes
// of the file, or all if there are fewer.
func readHeader(peek func(n int) ([]byte, error)) (h header, err error) {
	start := len(Magic) + 2 + 4 // the version, and the longer form of the length
	b, err := peek(start)
	switch {
	case err != nil:
		return h, err
	case !strings.HasPrefix(string(b), Magic):
		return h, fmt.Errorf("not an npy file: it starts with %q, not %q", b[:min(len(b), len(Magic))], Magic)
	case len(b) < start:
		return h, errTruncatedHeader
	}
	version, length := b[len(Magic):], b[len(Magic)+2:]
	switch version[0] {
	case 1:
		start -= 2
		h.size = start + int(binary.LittleEndian.Uint16(length))
	case 2, 3:
		h.size = start + int(binary.LittleEndian.Uint32(length))
	default:
		return h, fmt.Errorf("npy version %d.%d is unknown; versions 1 to 3 are known", version[0], version[1])
	}
	if h.size > maxHeader {
		return h, fmt.Errorf("the npy header is longer than the limit of %d bytes", maxHeader)
	}
	if b, err = peek(h.size); err != nil {
		return h, err
	}
	if len(b) < h.size {
		return h, errTruncatedHeader
	}
	err = h.parse(string(b[start:]))
	return h, err
}

// parse reads a Python literal such as
//
//	{'descr': '<i2', 'fortran_order': False, 'shape': (2, 3), }
func (h *header) parse(text string) error {
	dict := strings.ReplaceAll(strings.Join(strings.Fields(text), ""), `"`, "'")
	if strings.Contains(dict, "'descr':[") {
		return errors.New("arrays of records are not supported; save each field as an array of its own")
	}
	descr, hasDescr := between(dict, "'descr':'", "'")
	shape, hasShape := between(dict, "'shape':(", ")")
	h.fortran = strings.Contains(dict, "'fortran_order':True")
	hasOrder := h.fortran != strings.Contains(dict, "'fortran_order':False")
	if !hasDescr || !hasShape || !hasOrder || dict[0] != '{' || dict[len(dict)-1] != '}' {
		return fmt.Errorf("the npy header is malformed: %.80q", strings.TrimSpace(text))
	}
	var err error
	if h.dtype, err = parseDtype(descr); err != nil {
		return err
	}
	sizes, err := parseShape(shape)
	if err != nil {
		return err
	}
	h.typ, h.scalar, h.swapped = stream.Array(h.dtype.stored(), sizes...), shape == "", descr[0] == '>' && h.dtype.word > 1
	h.fortran = h.fortran && len(sizes) > 1
	return h.typ.Check()
}

func between(s, before, after string) (string, bool) {
	_, s, opened := strings.Cut(s, before)
	s, _, closed := strings.Cut(s, after)
	return s, opened && closed
}

func parseShape(shape string) ([]int, error) {
	if shape == "" {
		return []int{1}, nil
	}
	var sizes []int
	for axis := range strings.SplitSeq(strings.TrimSuffix(shape, ","), ",") {
		n, err := strconv.ParseUint(strings.TrimSuffix(axis, "L"), 10, 64) // Python 2 wrote 3L
		switch {
		case n > stream.MaxElems || len(sizes) == maxRank:
			return nil, fmt.Errorf("the shape %.80q is past the limit of %d axes and %d elements", shape, maxRank, stream.MaxElems)
		case err != nil:
			return nil, fmt.Errorf("the npy header has a malformed shape %.80q", shape)
		case n == 0:
			return nil, fmt.Errorf("the array is empty: its shape is %.80q", shape)
		}
		sizes = append(sizes, int(n))
	}
	slices.Reverse(sizes)
	return sizes, nil
}

// format returns a version 1 header. Its length does not depend on the first
// size of the shape.
func format(d dtype, sizes []int) []byte {
	const align, sizeDigits = 64, 21 // as NumPy has them
	order, spare := "<", 0
	if d.word == 1 {
		order = "|"
	}
	axes := make([]string, len(sizes))
	for i, n := range sizes {
		axes[i] = strconv.Itoa(n)
		spare = sizeDigits - len(axes[0])
	}
	shape := strings.Join(axes, ", ")
	if len(axes) == 1 {
		shape += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, d.name, shape)
	start := len(Magic) + 2 + 2
	length := stream.CeilDiv(start+len(dict)+spare+1, align)*align - start
	b := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(length))
	return fmt.Appendf(b, "%-*s\n", length-1, dict)
}
