package fed

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"slices"
	"sync"
	"time"
)

const (
	// compareEvery is how often a node compares a mirrored value with its neighbours'.
	compareEvery = 2 * time.Second
	// compareLimit is how long it waits for one of them.
	compareLimit = 5 * time.Second
)

// A Mirror keeps a small value the same on all members, with no leader. Any of
// them may change its own copy, and then calls Spread. One that misses a change
// gets it from a neighbour once it is back.
type Mirror[T any] struct {
	rack  Rack
	read  func() T
	merge func(T) error
	match Path[[]byte, bool] // whether a digest is that of its value
	swap  Path[T, T]         // merges, and replies with the result
}

// NewMirror mirrors the value that read returns. merge folds in another member's
// copy, and must give the same JSON whatever the order and however often.
func NewMirror[T any](r Rack, name string, read func() T, merge func(T) error) *Mirror[T] {
	m := &Mirror[T]{r, read, merge, Path[[]byte, bool]("/rack/match/" + name), Path[T, T]("/rack/swap/" + name)}
	m.match.Handle(r, func(_ context.Context, theirs []byte) (bool, error) { return slices.Equal(digest(read()), theirs), nil })
	m.swap.Handle(r, func(_ context.Context, theirs T) (T, error) {
		err := merge(theirs)
		return read(), err
	})
	return m
}

func digest[T any](value T) []byte {
	text, _ := json.Marshal(value) // it came from JSON
	sum := sha256.Sum256(text)
	return sum[:]
}

// Spread makes the value the same here and on every member that answers.
func (m *Mirror[T]) Spread(ctx context.Context) { m.compare(ctx, m.rack.Tree()) }

// CatchUp makes it the same here and on the node's parent, or with none, on the other roots.
func (m *Mirror[T]) CatchUp(ctx context.Context) {
	tree := m.rack.Tree()
	self, _ := tree.Find(m.rack.Self())
	if parent, ok := tree.Find(self.Parent); ok {
		m.compare(ctx, Tree{parent})
	} else {
		m.compare(ctx, tree.Children(""))
	}
}

// Keep catches up now and then, and whenever the tree changes, until ctx ends.
func (m *Mirror[T]) Keep(ctx context.Context) {
	for ticks := time.Tick(compareEvery); ctx.Err() == nil; {
		changed := m.rack.Changed()
		m.CatchUp(ctx)
		select {
		case <-changed:
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (m *Mirror[T]) compare(ctx context.Context, with Tree) {
	ctx, cancel := context.WithTimeout(ctx, compareLimit)
	defer cancel()
	ours := digest(m.read())
	with.Each(m.rack.Self(), func(peer Member) {
		if same, err := m.match.Call(ctx, m.rack, peer.ID, ours); same || err != nil {
			return
		}
		if both, err := m.swap.Call(ctx, m.rack, peer.ID, m.read()); err == nil {
			_ = m.merge(both) // Keep tries again
		}
	})
}

// Each calls do for all the members but one, side by side, and waits for that.
func (t Tree) Each(except string, do func(Member)) {
	var calls sync.WaitGroup
	for _, m := range t {
		if m.ID != except {
			calls.Go(func() { do(m) })
		}
	}
	calls.Wait()
}
