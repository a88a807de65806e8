package stream

import "unsafe"

// Slack is how many bytes past the last element of a view a kernel may read,
// so that vector loops need no scalar tail. Their values mean nothing, and a
// kernel never writes outside its output boxes.
const Slack = 128

// A View is memory that holds one box of a stream, in the stream's own
// coordinates. Data starts at the box's first element.
type View struct {
	Data []byte
	Box  Box
	// Stride is the distance in bytes between neighbours along each dimension.
	// Stride[0] is always the size of an element, so rows are contiguous.
	Stride []int
}

// Pack sets stride to the strides of a box stored with no gaps, and returns
// the bytes that it takes.
func Pack(stride []int, box Box, elemSize int) int {
	n := elemSize
	for d, s := range box {
		stride[d] = n
		n *= s.Len()
	}
	return n
}

// NewView allocates a zeroed view with no gaps.
func NewView(e Elem, box Box) View {
	stride := make([]int, len(box))
	n := Pack(stride, box, e.Size())
	return View{make([]byte, n, n+Slack), box, stride}
}

// Absent reports whether v stands for an absent part of a sparse stream. It
// reads as zeros, so a kernel need only ask in order to save time.
func (v View) Absent() bool { return len(v.Stride) > 1 && v.Stride[1] == 0 }

// Offset returns the index in Data of the element at a position.
func (v View) Offset(at ...int) int {
	n := 0
	for d, p := range at {
		n += (p - v.Box[d].Lo) * v.Stride[d]
	}
	return n
}

// Sub returns the view of a box that lies within v.
func (v View) Sub(box Box) View {
	n := 0
	for d, s := range box {
		n += (s.Lo - v.Box[d].Lo) * v.Stride[d]
	}
	return View{v.Data[n:], box, v.Stride}
}

// Rows calls visit with the position of the first element of each row of b, in
// order. The slice is reused.
func (b Box) Rows(visit func(at []int)) {
	at := make([]int, len(b))
	for ok := b.First(at); ok; ok = b[1:].Next(at[1:]) {
		visit(at)
	}
}

// A Lane is a Go type that can hold one lane of an element.
type Lane interface {
	~uint8 | ~uint16 | ~uint32 | ~uint64 | ~int8 | ~int16 | ~int32 | ~int64 | ~float32 | ~float64
}

// Row returns the lanes of v from a position to the end of its row.
func Row[T Lane](v View, at ...int) []T {
	start := v.Offset(at...)
	return Lanes[T](v.Data[start : start+(v.Box[0].Hi-at[0])*v.Stride[0]])
}

// Lanes returns the memory of b as lanes.
func Lanes[T Lane](b []byte) []T {
	var lane T
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(b))), len(b)/int(unsafe.Sizeof(lane)))
}
