package file

import "github.com/accelnode/accelnode/host/stream"

// Runs appends the memory of v to bufs in row-major order, in as few slices as
// its strides allow.
func Runs(bufs [][]byte, v stream.View) [][]byte {
	walk(v, v.Stride, func(_ int, run []byte) { bufs = append(bufs, run) })
	return bufs
}

// walk visits the runs of v that are contiguous both in memory and in a file
// with the given strides. Offsets count from v's first element.
func walk(v stream.View, stride []int, visit func(offset int, run []byte)) {
	size, joined := v.Stride[0], 0
	for ; joined < len(v.Box); joined++ {
		n := v.Box[joined].Len()
		if n > 1 && (v.Stride[joined] != size || stride[joined] != size) {
			break
		}
		size *= n
	}
	var descend func(d, from, offset int)
	descend = func(d, from, offset int) {
		if d < joined {
			visit(offset, v.Data[from:from+size])
			return
		}
		for i := range v.Box[d].Len() {
			descend(d-1, from+i*v.Stride[d], offset+i*stride[d])
		}
	}
	descend(len(v.Box)-1, 0, 0)
}

// Each calls visit with the memory of v, a run at a time.
func Each(v stream.View, visit func(run []byte)) {
	walk(v, v.Stride, func(_ int, run []byte) { visit(run) })
}

// Slice returns the part of v at one position of its outermost dimension,
// without that dimension.
func Slice(v stream.View, at int) stream.View {
	d := len(v.Box) - 1
	return stream.View{Data: v.Data[(at-v.Box[d].Lo)*v.Stride[d]:], Box: v.Box[:d], Stride: v.Stride[:d]}
}
