// Package move copies samples that lie any distance apart into rows, for kernels
// and for the readers of files. It keeps no state.
package move

import "unsafe"

// A Sheet is Height rows of Width samples of Size bytes. Sample x of row y goes
// from From[Start + x×Step + y×FromRow] to To[x×Size + y×ToRow]. Step and
// FromRow may be zero or negative.
type Sheet struct {
	To, From             []byte
	ToRow                int
	Start, Step, FromRow int
	Size, Width, Height  int
}

// Rows copies count rows of some bytes, which start toRow and fromRow bytes apart.
// A short row costs about a cycle.
func Rows(to, from []byte, toRow, fromRow, bytes, count int) {
	if count == 0 || bytes == 0 {
		return
	}
	to, from = to[:(count-1)*toRow+bytes], from[:(count-1)*fromRow+bytes]
	if toRow == bytes && fromRow == bytes {
		copy(to, from)
	} else {
		runs(unsafe.Pointer(&to[0]), unsafe.Pointer(&from[0]), toRow, fromRow, bytes, count)
	}
}

// Plain copies the sheet in plain Go.
func (s Sheet) Plain() {
	if s.Width == 0 || s.Height == 0 {
		return
	}
	across, down := (s.Width-1)*s.Step, (s.Height-1)*s.FromRow
	_ = s.To[(s.Height-1)*s.ToRow+s.Width*s.Size-1]
	_ = s.From[s.Start+min(across, 0)+min(down, 0) : s.Start+max(across, 0)+max(down, 0)+s.Size]
	to, from := unsafe.Pointer(&s.To[0]), unsafe.Pointer(&s.From[s.Start])
	const narrow, band = 16, 512
	switch {
	case s.Step == s.Size:
		runs(to, from, s.ToRow, s.FromRow, s.Width*s.Size, s.Height)
	case s.Width < min(narrow, s.Height): // by columns, in bands that stay in the cache
		for y := 0; y < s.Height; y += band {
			for x := range s.Width {
				runs(unsafe.Add(to, x*s.Size+y*s.ToRow), unsafe.Add(from, x*s.Step+y*s.FromRow), s.ToRow, s.FromRow, s.Size, min(band, s.Height-y))
			}
		}
	default: // by rows, likewise
		for x := 0; x < s.Width; x += band {
			for y := range s.Height {
				runs(unsafe.Add(to, x*s.Size+y*s.ToRow), unsafe.Add(from, x*s.Step+y*s.FromRow), s.Size, s.Step, s.Size, min(band, s.Width-x))
			}
		}
	}
}

// runs copies count runs of some bytes.
func runs(to, from unsafe.Pointer, toStep, fromStep, bytes, count int) {
	switch {
	case bytes < 2:
		ends[uint8](to, from, toStep, fromStep, bytes, count)
	case bytes < 4:
		ends[uint16](to, from, toStep, fromStep, bytes, count)
	case bytes < 8:
		ends[uint32](to, from, toStep, fromStep, bytes, count)
	case bytes < 16:
		ends[uint64](to, from, toStep, fromStep, bytes, count)
	case bytes <= 32:
		ends[[16]byte](to, from, toStep, fromStep, bytes, count)
	default:
		for i := range count {
			copy(unsafe.Slice((*byte)(unsafe.Add(to, i*toStep)), bytes), unsafe.Slice((*byte)(unsafe.Add(from, i*fromStep)), bytes))
		}
	}
}

// ends copies each run as the T at its start and the T at its end, which may overlap.
func ends[T uint8 | uint16 | uint32 | uint64 | [16]byte](to, from unsafe.Pointer, toStep, fromStep, bytes, count int) {
	last, a, b := bytes-int(unsafe.Sizeof(*new(T))), 0, 0
	for ; last == 0 && count >= 2; count, a, b = count-2, a+2*toStep, b+2*fromStep {
		*(*T)(unsafe.Add(to, a)) = *(*T)(unsafe.Add(from, b))
		*(*T)(unsafe.Add(to, a+toStep)) = *(*T)(unsafe.Add(from, b+fromStep))
	}
	for ; count > 0; count, a, b = count-1, a+toStep, b+fromStep {
		*(*T)(unsafe.Add(to, a)) = *(*T)(unsafe.Add(from, b))
		*(*T)(unsafe.Add(to, a+last)) = *(*T)(unsafe.Add(from, b+last))
	}
}
