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
	maxRank   = 64 // as in NumPy
)

var errTruncatedHeader = errors.New("the npy header is truncated")

type header struct {
	size    int // of the header itself
	typ     stream.Type
	swapped bool // big-endian
	boolean bool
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
	elem, err := h.parseDescr(descr)
	if err != nil {
		return err
	}
	sizes, err := parseShape(shape)
	if err != nil {
		return err
	}
	h.typ = stream.Array(elem, sizes...)
	h.fortran = h.fortran && len(sizes) > 1
	return h.typ.Check()
}

func between(s, before, after string) (string, bool) {
	_, s, opened := strings.Cut(s, before)
	s, _, closed := strings.Cut(s, after)
	return s, opened && closed
}

func (h *header) parseDescr(descr string) (stream.Elem, error) {
	name := strings.TrimLeft(descr, "<>|=")
	if h.boolean = name == "b1" || name == "?"; h.boolean {
		return stream.U8.WithMax(1), nil
	}
	for _, e := range []stream.Elem{
		stream.U8, stream.U16, stream.U32, stream.U64, stream.I8, stream.I16, stream.I32, stream.I64, stream.F32, stream.F64,
	} {
		if name == dtype(e) {
			h.swapped = descr[0] == '>' && e.Bits > 8
			return e, nil
		}
	}
	return stream.Elem{}, fmt.Errorf("the dtype %.20q is not supported; convert the array to bool, an integer type, float32 or float64", descr)
}

func dtype(e stream.Elem) string { return string(e.Kind) + strconv.Itoa(e.Bits/8) }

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

// format returns a version 1 header for t with the given outermost size. Its
// length does not depend on that size.
func format(t stream.Type, outer int) []byte {
	const align, sizeDigits = 64, 21 // as NumPy has them
	order := "<"
	if t.Elem.Bits == 8 {
		order = "|"
	}
	axes := []string{strconv.Itoa(outer)}
	for _, dim := range slices.Backward(t.Dims[:len(t.Dims)-1]) {
		axes = append(axes, strconv.Itoa(dim.Size))
	}
	if t.Elem.Lanes > 1 {
		axes = append(axes, strconv.Itoa(t.Elem.Lanes))
	}
	shape := strings.Join(axes, ", ")
	if len(axes) == 1 {
		shape += ","
	}
	dict := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, dtype(t.Elem), shape)
	start := len(Magic) + 2 + 2
	length := stream.CeilDiv(start+len(dict)+sizeDigits-len(axes[0])+1, align)*align - start
	b := binary.LittleEndian.AppendUint16([]byte(Magic+"\x01\x00"), uint16(length))
	return fmt.Appendf(b, "%-*s\n", length-1, dict)
}
