package graph

import (
	"context"

	"github.com/accelnode/accelnode/host/stream"
)

// A Source is what a caller binds to an input slot: a Reader or a Feed.
// Its methods return promptly once their context ends, and keep no view.
type Source interface {
	Layout() stream.Layout
}

// A Reader gives any box of its streams, any number of times.
type Reader interface {
	Source
	// Read fills dst, which lies within the member's bounds. Several
	// goroutines call it at once.
	Read(ctx context.Context, member int, dst stream.View) error
}

// A Sparse reader knows where its streams are absent, which means zero. Those
// regions are not read, and cost no memory.
type Sparse interface {
	Reader
	// Present returns false for a box that is absent, and then for every box
	// within that too. It is quick.
	Present(member int, box stream.Box) bool
}

// A Feed gives its streams once, in order along their outermost dimension,
// which is open unless the length is known beforehand.
type Feed interface {
	Source
	// Next fills a view for each member and returns how many outermost
	// positions it filled, which is fewer than asked only at the end. The views
	// span every inner dimension whole, and follow those of the last call.
	Next(ctx context.Context, dst []stream.View) (int, error)
}

// A Writer is what a caller binds to an output slot. One goroutine uses it at
// a time. Its methods return promptly once their context ends, and keep no view.
type Writer interface {
	// Begin comes before any work, with the layout of what is selected. Its
	// outermost size is open if it is not known yet.
	Begin(layout stream.Layout) error
	// Write takes a view of each member. Pieces come in row-major order with no
	// gaps, so a lone member can simply be appended to a file. Several members
	// come in whole frames: one span of the outermost dimension, and all that is
	// selected of the others. Views keep the coordinates of the full result, so
	// a selection need not start at 0.
	Write(ctx context.Context, piece []stream.View) error
}

// A Selection picks part of every output. It maps names of dimensions to spans
// of full-resolution positions, and selects every sample that those touch.
// A span of the outermost dimension may run past its end. A selection with y leaves
// a list whole, although its one open dimension is named x.
type Selection map[string]stream.Span
