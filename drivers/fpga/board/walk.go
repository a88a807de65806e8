package board

// Rows are bytes of the host: Count rows of Len bytes, which begin Stride bytes
// apart in Data. On the board they lie one after the other.
type Rows struct {
	Data               []byte
	Len, Stride, Count int
}

// Bytes returns b as one row.
func Bytes(b []byte) Rows { return Rows{Data: b, Len: len(b), Count: 1} }

func (r Rows) valid() bool {
	return r.Len >= 0 && r.Count >= 0 && r.Stride >= 0 && (r.Len*r.Count == 0 || (r.Count-1)*r.Stride+r.Len <= len(r.Data))
}

// appendSegments appends the pieces that hold size bytes of the rows, from skip on.
func (r Rows) appendSegments(segments [][]byte, skip, size int) [][]byte {
	for size > 0 {
		at, n := skip/r.Len*r.Stride+skip%r.Len, min(size, r.Len-skip%r.Len)
		segments = append(segments, r.Data[at:at+n])
		skip, size = skip+n, size-n
	}
	return segments
}

// A Walk is a strided pattern of board memory, innermost dimension first. A
// count of 0 leaves a dimension out. Strides may be zero or negative.
type Walk struct {
	Addr          int
	Count, Stride [4]int
}

// Span returns the walk over n bytes in a row, of which there must be some.
func Span(addr, n int) Walk { return Walk{Addr: addr, Count: [4]int{n}, Stride: [4]int{1}} }

// Params are the parameter words of a core.
type Params = [6]uint16

const (
	walkSize  = 32
	maxCount  = 1 << 16
	queueSize = 16 // walks that the board holds in each direction
)

// The board's queues of walks.
const (
	feeds = iota
	drains
)

// An extent is the addresses from lo up to, but not including, hi.
type extent struct{ lo, hi int }

func (e extent) overlaps(o extent) bool { return e.lo < o.hi && o.lo < e.hi }

// extent returns the walk's bounds, and whether the board can count so far.
func (w *Walk) extent() (extent, bool) {
	e := extent{w.Addr, w.Addr + 1}
	for d, n := range w.Count {
		if n < 0 || n > maxCount || n > 1 && max(w.Stride[d], -w.Stride[d]) > maxCount {
			return e, false
		}
		reach := max(n-1, 0) * w.Stride[d]
		e.lo, e.hi = e.lo+min(reach, 0), e.hi+max(reach, 0)
	}
	return e, w.Count != [4]int{}
}

// encode writes the walk as the board takes it, with a start if params is set.
func (w *Walk) encode(b *[walkSize]byte, params *Params) {
	clear(b[:])
	if params != nil {
		b[0] = 1
		for i, word := range params {
			le.PutUint16(b[2+2*i:], word)
		}
	}
	le.PutUint16(b[14:], uint16(w.Addr))
	inner := 0 // how far the dimensions within have moved when this one steps
	for d, n := range w.Count {
		n = max(n-1, 0)
		le.PutUint16(b[16+4*d:], uint16(n))
		le.PutUint16(b[18+4*d:], uint16(w.Stride[d]-inner))
		inner += n * w.Stride[d]
	}
}

// A queue remembers the walks of one direction that the board may not have finished.
type queue struct {
	issued  int
	extents [queueSize]extent
}

func (q *queue) push(e extent) {
	q.extents[q.issued%queueSize] = e
	q.issued++
}

// finished returns how many walks must have finished before any later command runs.
func (q *queue) finished() int { return max(q.issued-queueSize, 0) }

// before returns how many walks must finish before e may be touched.
func (q *queue) before(e extent) int {
	n := q.issued
	for n > q.finished() && !q.extents[(n-1)%queueSize].overlaps(e) {
		n--
	}
	return n
}
