package board

// Segments is a link's queue of the memory that it has yet to send or to fill.
// It allocates only to grow. The zero value is empty.
type Segments struct {
	items       []segment
	head, bytes int
}

type segment struct {
	data []byte
	last bool // of its packet
}

// Push adds the segments of one packet.
func (q *Segments) Push(packet [][]byte) {
	if q.head > len(q.items)/2 {
		q.items, q.head = q.items[:copy(q.items, q.items[q.head:])], 0
	}
	before := len(q.items)
	for _, data := range packet {
		if len(data) > 0 {
			q.items, q.bytes = append(q.items, segment{data: data}), q.bytes+len(data)
		}
	}
	if len(q.items) > before {
		q.items[len(q.items)-1].last = true
	}
}

// Len returns how many bytes are queued.
func (q *Segments) Len() int { return q.bytes }

// Front returns what is left of the oldest segment, and whether it ends its
// packet. The queue must not be empty.
func (q *Segments) Front() (data []byte, last bool) {
	return q.items[q.head].data, q.items[q.head].last
}

// Skip drops n bytes of the oldest segment.
func (q *Segments) Skip(n int) {
	front := &q.items[q.head]
	if front.data, q.bytes = front.data[n:], q.bytes-n; len(front.data) == 0 {
		q.head++
	}
}

// Fill copies from data into the oldest segments, drops what it filled, and
// returns how much that was.
func (q *Segments) Fill(data []byte) (filled int) {
	for filled < len(data) && q.bytes > 0 {
		n := copy(q.items[q.head].data, data[filled:])
		q.Skip(n)
		filled += n
	}
	return filled
}

// Take is Fill in the other direction.
func (q *Segments) Take(buffer []byte) (taken int) {
	for taken < len(buffer) && q.bytes > 0 {
		n := copy(buffer[taken:], q.items[q.head].data)
		q.Skip(n)
		taken += n
	}
	return taken
}

// Set makes the queue the same as another.
func (q *Segments) Set(other *Segments) {
	q.items, q.head, q.bytes = append(q.items[:0], other.items[other.head:]...), 0, other.bytes
}

// Clear empties the queue.
func (q *Segments) Clear() { q.items, q.head, q.bytes = q.items[:0], 0, 0 }
