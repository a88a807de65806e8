package stream

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
)

// Open is the size of a dimension whose end is unknown or absent.
const Open = 1 << 60

// MaxElems is the most elements that the bounded dimensions of a stream span.
const MaxElems = 1 << 52

// MaxRank is the most dimensions of a stream, as in NumPy.
const MaxRank = 64

// A Dim is one dimension of a stream.
type Dim struct {
	Name string `json:"name"`
	Size int    `json:"size"` // at least 1, or Open
	// Scale is the number of full-resolution positions that one sample
	// covers: 1 for luma, 2 for halved chroma, 16 for a field of 16-pixel blocks.
	Scale int `json:"scale"`
}

// A Type is the element and shape of a stream.
type Type struct {
	Elem Elem  `json:"elem"`
	Dims []Dim `json:"dims"`
}

// Array returns a type whose dimensions have the given sizes, innermost first,
// and the usual names: x, y, t, then d3, d4 and so on.
func Array(e Elem, sizes ...int) Type {
	t := Type{Elem: e}
	for d, size := range sizes {
		name := "d" + strconv.Itoa(d)
		if d < 3 {
			name = "xyt"[d : d+1]
		}
		t.Dims = append(t.Dims, Dim{name, size, 1})
	}
	return t
}

// WithElem returns a type of the same shape, which shares no memory with t.
func (t Type) WithElem(e Elem) Type { return Type{e, slices.Clone(t.Dims)} }

// Dim returns the index of the named dimension, or -1.
func (t Type) Dim(name string) int {
	return slices.IndexFunc(t.Dims, func(d Dim) bool { return d.Name == name })
}

// Outer returns the outermost dimension.
func (t Type) Outer() Dim { return t.Dims[len(t.Dims)-1] }

// Sizes returns the size of each dimension.
func (t Type) Sizes() []int {
	sizes := make([]int, len(t.Dims))
	for d, dim := range t.Dims {
		sizes[d] = dim.Size
	}
	return sizes
}

// Box returns the box that holds the whole stream.
func (t Type) Box() Box { return BoxOf(t.Sizes()...) }

// SameShape reports whether t and u have the same sizes. An open dimension
// matches any size, and is compared when it ends.
func (t Type) SameShape(u Type) bool {
	return slices.EqualFunc(t.Dims, u.Dims, func(a, b Dim) bool {
		return a.Size == b.Size || a.Size == Open || b.Size == Open
	})
}

// Check reports whether t is a legal type.
func (t Type) Check() error {
	if len(t.Dims) == 0 {
		return errors.New("a stream needs a dimension; give a single value one of size 1")
	}
	if len(t.Dims) > MaxRank {
		return fmt.Errorf("a stream has %d dimensions, past the limit of %d", len(t.Dims), MaxRank)
	}
	elems := 1
	for d, dim := range t.Dims {
		switch {
		case dim.Name == "" || t.Dim(dim.Name) != d:
			return fmt.Errorf("each dimension needs a name of its own, but dimension %d is %q", d, dim.Name)
		case dim.Size < 1 || dim.Scale < 1:
			return fmt.Errorf("dimension %s has size %d and scale %d; both must be at least 1", dim.Name, dim.Size, dim.Scale)
		case dim.Size == Open:
		case dim.Size > MaxElems/elems:
			return fmt.Errorf("%v has more than the limit of %d elements", t, MaxElems)
		default:
			elems *= dim.Size
		}
	}
	return t.Elem.Check()
}

// String gives a form such as u8[x=1920 y=1080 t=open].
func (t Type) String() string {
	dims := make([]string, len(t.Dims))
	for d, dim := range t.Dims {
		size := "open"
		if dim.Size != Open {
			size = strconv.Itoa(dim.Size)
		}
		dims[d] = dim.Name + "=" + size
	}
	return fmt.Sprintf("%v[%s]", t.Elem, strings.Join(dims, " "))
}

// A Member is one named stream of a Layout.
type Member struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// A Layout describes streams that travel together and share their outermost
// dimension, such as the planes of a video. An array has one member.
type Layout struct {
	Members []Member `json:"members"`
	// Tags are metadata that pass from an input to the outputs made from it.
	// For video they are the Y4M header tags other than W and H.
	Tags []string `json:"tags,omitempty"`
}

// The tags of video that are followed by a ratio, such as 25:1.
const (
	FrameRateTag = "F" // frames a second
	AspectTag    = "A" // the width of a pixel to its height
)

// The tags of sound, each followed by a number.
const (
	RateTag        = "rate="         // samples a second
	ChannelMaskTag = "channel_mask=" // a bit for the speaker of each channel, as in WAV
	ValidBitsTag   = "valid_bits="   // the top bits of a sample that count, if not all
)

// The tags of files that do not fit a stream exactly.
const (
	// SingleTag says that an outermost dimension of size 1 is no axis of the file,
	// as for a scalar or a still picture.
	SingleTag = "single"
	// DtypeTag is followed by the NumPy type that stores the samples, such as f2,
	// if that is not their element.
	DtypeTag = "dtype="
)

// StillTags returns the tags of one picture.
func StillTags() []string { return []string{"F25:1", "Ip", "A1:1", "XCOLORRANGE=FULL", SingleTag} }

// Channels names the dimension of an array that holds the colours of each pixel.
const Channels = "c"

// ColumnTag makes a table of f64 over columns and frames. There is one for each
// column, followed by its name, and then by " dB" if it holds decibels.
const ColumnTag = "column="

// PlotTag makes a pipe carry a table as a picture, not as text.
const PlotTag = "plot"

// Tag returns the rest of the last tag that starts with prefix.
func (l Layout) Tag(prefix string) (string, bool) {
	for _, tag := range slices.Backward(l.Tags) {
		if value, ok := strings.CutPrefix(tag, prefix); ok {
			return value, true
		}
	}
	return "", false
}

// Ratio returns the ratio in the last tag that starts with prefix. It is nil if
// that is unknown: there is no such tag, or a term is not from 1 to 2^31 - 1.
func (l Layout) Ratio(prefix string) *big.Rat {
	text, _ := l.Tag(prefix)
	top, bottom, _ := strings.Cut(text, ":")
	num, errNum := strconv.ParseInt(top, 10, 32)
	den, errDen := strconv.ParseInt(bottom, 10, 32)
	if errNum != nil || errDen != nil || min(num, den) < 1 {
		return nil
	}
	return big.NewRat(num, den)
}

// WithRatio returns l with r in each tag that starts with prefix.
func (l Layout) WithRatio(prefix string, r *big.Rat) Layout {
	l.Tags = slices.Clone(l.Tags)
	for i, tag := range l.Tags {
		if strings.HasPrefix(tag, prefix) {
			l.Tags[i] = fmt.Sprintf("%s%v:%v", prefix, r.Num(), r.Denom())
		}
	}
	return l
}

// The members that layouts usually have.
const (
	// Data is the one member of an array.
	Data = "data"
	// Params holds each frame's Y4M parameters as text padded with zero bytes.
	// Its element is ParamsElem and its one dimension is t.
	Params = "params"
	// Checksum holds a U64 for each frame of a residual, over t.
	Checksum = "checksum"
)

// The picture members of a video, in order. Each is over x, y, t. A video has y,
// or y, u and v, or r, g and b, and then perhaps a, which is straight alpha.
var (
	Planes    = []string{"y", "u", "v", "r", "g", "b", "a"}
	YUVPlanes = []string{"y", "u", "v", "a"}
	RGBPlanes = []string{"r", "g", "b", "a"}
)

// ParamsElem is the element of the Params member.
var ParamsElem = U8.WithLanes(MaxElemBits / 8)

// Single returns the layout of one array.
func Single(t Type) Layout { return Layout{Members: []Member{{Data, t}}} }

// WithLength returns the layout with another outermost size.
func (l Layout) WithLength(n int) Layout {
	l.Members = slices.Clone(l.Members)
	for i := range l.Members {
		t := &l.Members[i].Type
		t.Dims = slices.Clone(t.Dims)
		t.Dims[len(t.Dims)-1].Size = n
	}
	return l
}

// Member returns the index of the named member, or -1.
func (l Layout) Member(name string) int {
	return slices.IndexFunc(l.Members, func(m Member) bool { return m.Name == name })
}

// Check reports whether l is a legal layout.
func (l Layout) Check() error {
	if len(l.Members) == 0 {
		return errors.New("it has no streams")
	}
	for i, m := range l.Members {
		if err := m.Type.Check(); err != nil {
			return fmt.Errorf("member %q: %w", m.Name, err)
		}
		if l.Member(m.Name) != i {
			return fmt.Errorf("two members are named %q", m.Name)
		}
		first := l.Members[0]
		if a, b := first.Type.Outer().Size, m.Type.Outer().Size; a != b && a != Open && b != Open {
			return fmt.Errorf("member %q is %d long but %q is %d; members share their outermost dimension", first.Name, a, m.Name, b)
		}
	}
	return nil
}
