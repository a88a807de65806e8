package mem

import "slices"

// Host is the number of host memory. Devices follow, in the order of Store.Add.
const Host = 0

// MaxMemories is how many memories a store can have.
const MaxMemories = 16

// A Fragment is the bytes of one cell, and where copies of them are.
type Fragment struct {
	// Size is a multiple of the alignment that the caller wants.
	Size int
	// Users counts the work that has the fragment in hand. It is evicted only at 0.
	Users int

	places  [MaxMemories]place
	spill   int
	spilled bool
	stamp   int
}

type place struct {
	offset int
	slot   int // index in memory.fragments, plus 1; 0 if there is no room here
}

// In reports whether the fragment has room in a memory.
func (f *Fragment) In(memory int) bool { return f.places[memory].slot != 0 }

// Offset returns the address of the fragment's room in a memory.
func (f *Fragment) Offset(memory int) int { return f.places[memory].offset }

// Spilled reports whether the spill file holds the fragment.
func (f *Fragment) Spilled() bool { return f.spilled }

// An Owner is the caller's record of a cell, which embeds a Fragment.
type Owner interface{ fragment() *Fragment }

func (f *Fragment) fragment() *Fragment { return f }

// A Store gives fragments room in the memories of one job.
type Store[T Owner] struct {
	arena    *Arena
	memories []memory[T]
	spill    spill
	clock    int
}

type memory[T Owner] struct {
	pool
	fragments []T
}

// NewStore returns a store with size bytes of host memory, which spills to dir.
// The meter may be nil.
func NewStore[T Owner](size int, dir string, meter Meter) *Store[T] {
	s := &Store[T]{spill: spill{dir: dir, meter: meter}}
	s.Add(size)
	return s
}

// Attach gives the store its host memory, which starts where the arena does.
func (s *Store[T]) Attach(arena *Arena) { s.arena = arena }

// Add adds a device's memory.
func (s *Store[T]) Add(size int) {
	s.memories = append(s.memories, memory[T]{pool: newPool(size)})
}

// Lend takes bytes from the host's budget, for a device that uses host memory.
func (s *Store[T]) Lend(bytes int) { s.memories[Host].limit -= bytes }

// Limit returns the most bytes that a memory may hold.
func (s *Store[T]) Limit(memory int) int { return s.memories[memory].limit }

// Used returns the bytes that a memory holds.
func (s *Store[T]) Used(memory int) int { return s.memories[memory].used }

// Peak returns the most bytes that a memory has held.
func (s *Store[T]) Peak(memory int) int { return s.memories[memory].peak }

// Touch marks a fragment as the most recently used.
func (s *Store[T]) Touch(f *Fragment) {
	s.clock++
	f.stamp = s.clock
}

// Place gives a fragment room in a memory, if there is any.
func (s *Store[T]) Place(owner T, memory int) bool {
	f, m := owner.fragment(), &s.memories[memory]
	offset, ok := m.alloc(f.Size)
	if ok {
		m.fragments = append(m.fragments, owner)
		f.places[memory] = place{offset, len(m.fragments)}
	}
	return ok
}

// Drop frees a fragment's room in a memory, if it has any.
func (s *Store[T]) Drop(f *Fragment, memory int) {
	at, m := f.places[memory], &s.memories[memory]
	if at.slot == 0 {
		return
	}
	m.release(at.offset, f.Size)
	last := m.fragments[len(m.fragments)-1]
	m.fragments[at.slot-1], last.fragment().places[memory].slot = last, at.slot
	m.fragments, f.places[memory] = m.fragments[:len(m.fragments)-1], place{}
}

// Free frees every copy of a fragment.
func (s *Store[T]) Free(f *Fragment) {
	for memory := range s.memories {
		s.Drop(f, memory)
	}
	if f.spilled {
		s.spill.space.release(f.spill, f.Size)
		f.spilled = false
	}
}

// Idle returns the fragments in a memory that have no users, least recently used first.
func (s *Store[T]) Idle(memory int) []T {
	idle := slices.DeleteFunc(slices.Clone(s.memories[memory].fragments), func(owner T) bool { return owner.fragment().Users > 0 })
	slices.SortFunc(idle, func(a, b T) int { return a.fragment().stamp - b.fragment().stamp })
	return idle
}
