package pack

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

// parseElem reads a form such as u8, f32x2 or u16(10-bit).
func parseElem(text string) (stream.Elem, error) {
	name, depth, hasDepth := strings.Cut(strings.ToLower(strings.TrimSpace(text)), "(")
	name, lanes, hasLanes := strings.Cut(name, "x")
	for _, e := range []stream.Elem{
		stream.U8, stream.U16, stream.U32, stream.U64, stream.I8, stream.I16, stream.I32, stream.I64, stream.F32, stream.F64,
	} {
		if e.String() != name {
			continue
		}
		var err error
		if hasLanes {
			e.Lanes, err = strconv.Atoi(lanes)
		}
		if hasDepth {
			n, _ := strconv.Atoi(strings.TrimSuffix(depth, "-bit)"))
			if n < 1 || n > e.Bits || e.Kind != stream.Unsigned {
				break
			}
			e.Max = 1<<n - 1
		}
		if err == nil {
			return e, e.Check()
		}
	}
	return stream.Elem{}, fmt.Errorf("%q is not an element; write u8 to u64, i8 to i64, f32 or f64, with lanes as in f32x2 or a depth as in u16(10-bit)", text)
}

// parseType reads a form such as u8[1920, 1080, 4] or u8[x=1920 y=1080 t=4].
func parseType(text string) (stream.Type, error) {
	malformed := fmt.Errorf("%q is neither an npy file nor a type such as u8[x=1920 y=1080 t=4]", text)
	elem, dims, opened := strings.Cut(strings.ToLower(text), "[")
	dims, closed := strings.CutSuffix(strings.TrimSpace(dims), "]")
	if !opened || !closed {
		return stream.Type{}, malformed
	}
	e, err := parseElem(elem)
	if err != nil {
		return stream.Type{}, err
	}
	words := strings.Fields(strings.ReplaceAll(dims, ",", " "))
	t := stream.Array(e, make([]int, len(words))...)
	for d, word := range words {
		dim := &t.Dims[d]
		if name, size, named := strings.Cut(word, "="); named {
			dim.Name, word = name, size
		}
		size, scale, _ := strings.Cut(word, "@")
		var badSize, badScale error
		dim.Size, badSize = strconv.Atoi(size)
		dim.Scale, badScale = strconv.Atoi(cmp.Or(scale, "1"))
		if badSize != nil || badScale != nil || dim.Size == stream.Open {
			return stream.Type{}, malformed
		}
	}
	return t, t.Check()
}
