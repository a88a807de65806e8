package fourier

//go:generate go run -C ../../_gen ./fourier -out ../internal/fourier/fourier_amd64.s

// A pass does one or two stages in place, on each group of 2 or 4 parts within some bytes.
type pass func(x, twiddles, spectrum *byte, plane, part, bytes int)

type routines struct {
	split2, join2, split4, join4 pass
	middle                       pass // split4, the product with the spectrum, and join4
	turn                         func(x *byte, bytes int)
}

var (
	single = routines{split2x32, join2x32, split4x32, join4x32, middle32, turn32}
	double = routines{split2x64, join2x64, split4x64, join4x64, middle64, turn64}
)

// leafBytes are the real parts of values that stay in the first cache through all their stages.
const leafBytes = 4096

// AVX2 is the Convolver for processors with AVX2 and FMA.
func AVX2(t *Transform, x, spectrum []byte) {
	w := work{routines: &single, Transform: t, x: x[:t.Plane()+t.N*t.Size], spectrum: spectrum}
	if t.Size == 8 {
		w.routines = &double
	}
	w.stages(0, t.N*t.Size, t.N*t.Size)
}

type work struct {
	*routines
	*Transform
	x, spectrum []byte
}

// stages takes some bytes of the values from transforms of a length, in bytes
// too, down to their spectrum and back.
func (w *work) stages(at, bytes, length int) {
	twiddles := w.N*w.Size - length
	switch {
	case bytes > max(length, leafBytes):
		for i := 0; i < bytes; i += length {
			w.stages(at+i, length, length)
		}
	case length >= 4*vector:
		w.around(w.split4, w.join4, at, bytes, twiddles, length/4, func() { w.stages(at, bytes, length/4) })
	case length == 2*vector:
		w.around(w.split2, w.join2, at, bytes, twiddles, vector, func() { w.stages(at, bytes, vector) })
	default: // Each transform is one vector. Turned, they lie side by side in the lanes.
		w.turnAll(at, bytes)
		if twiddles = w.N * w.Size; w.Size == 4 {
			w.around(w.split2, w.join2, at, bytes, twiddles, 4*vector, func() { w.last(at, bytes, twiddles+4*vector) })
		} else {
			w.last(at, bytes, twiddles)
		}
		if w.spectrum != nil {
			w.turnAll(at, bytes)
		}
	}
}

func (w *work) around(split, join pass, at, bytes, twiddles, part int, inner func()) {
	split(&w.x[at], &w.Twiddles[twiddles], nil, w.Plane(), part, bytes)
	if inner(); w.spectrum != nil {
		join(&w.x[at], &w.Twiddles[twiddles], nil, w.Plane(), part, bytes)
	}
}

func (w *work) last(at, bytes, twiddles int) {
	if w.spectrum == nil {
		w.split4(&w.x[at], &w.Twiddles[twiddles], nil, w.Plane(), vector, bytes)
	} else {
		w.middle(&w.x[at], &w.Twiddles[twiddles], &w.spectrum[at], w.Plane(), vector, bytes)
	}
}

func (w *work) turnAll(at, bytes int) {
	w.turn(&w.x[at], bytes)
	w.turn(&w.x[at+w.Plane()], bytes)
}

func split2x32(x, twiddles, spectrum *byte, plane, part, bytes int)
func join2x32(x, twiddles, spectrum *byte, plane, part, bytes int)
func split4x32(x, twiddles, spectrum *byte, plane, part, bytes int)
func join4x32(x, twiddles, spectrum *byte, plane, part, bytes int)
func middle32(x, twiddles, spectrum *byte, plane, part, bytes int)
func turn32(x *byte, bytes int)
func split2x64(x, twiddles, spectrum *byte, plane, part, bytes int)
func join2x64(x, twiddles, spectrum *byte, plane, part, bytes int)
func split4x64(x, twiddles, spectrum *byte, plane, part, bytes int)
func join4x64(x, twiddles, spectrum *byte, plane, part, bytes int)
func middle64(x, twiddles, spectrum *byte, plane, part, bytes int)
func turn64(x *byte, bytes int)
