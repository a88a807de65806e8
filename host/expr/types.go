package expr

import (
	"math/bits"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
)

var shortNames = strings.NewReplacer("uint", "u", "int", "i", "float", "f")

// ParseType reads the type of a cast, such as u8, u10, i24 or f32. It also
// takes NumPy's names, such as uint8, and any letter case.
func ParseType(name string) (stream.Elem, bool) {
	name = shortNames.Replace(strings.ToLower(name))
	if name == "" {
		return stream.Elem{}, false
	}
	depth, err := strconv.ParseUint(name[1:], 10, 8)
	if err != nil || depth < 1 || depth > 64 {
		return stream.Elem{}, false
	}
	e := stream.Elem{Kind: stream.Kind(name[:1]), Bits: max(8, 1<<bits.Len64(depth-1)), Lanes: 1}
	switch e.Kind {
	case stream.Unsigned:
		return e.WithMax(1<<depth - 1), true
	case stream.Signed:
		return e.WithMax(1 << (depth - 1)), true
	default:
		return e, name == "f32" || name == "f64"
	}
}

// TypeName returns the name that ParseType reads as e, or else as the next wider type.
func TypeName(e stream.Elem) string {
	depth := e.Bits
	switch e.Kind {
	case stream.Unsigned:
		depth = max(e.Depth(), 1)
	case stream.Signed:
		depth = bits.Len64(max(e.Max, 1)-1) + 1
	}
	return string(e.Kind) + strconv.Itoa(depth)
}
