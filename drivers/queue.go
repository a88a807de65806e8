package drivers

// A Queue is a first-in, first-out list that reuses its memory.
type Queue[T any] struct {
	front, back []T
	next        int
}

// Len returns how many items wait.
func (q *Queue[T]) Len() int { return len(q.front) - q.next + len(q.back) }

// Push adds an item.
func (q *Queue[T]) Push(item T) { q.back = append(q.back, item) }

// Peek returns the oldest item, or the zero value if there is none.
func (q *Queue[T]) Peek() (item T) {
	if q.next == len(q.front) {
		if len(q.back) == 0 {
			return item
		}
		q.front, q.back, q.next = q.back, q.front[:0], 0
	}
	return q.front[q.next]
}

// Pop is like Peek, but removes the item.
func (q *Queue[T]) Pop() T {
	item := q.Peek()
	q.next = min(q.next+1, len(q.front))
	return item
}
