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
	pull  Path[[]byte, *T]
	push  Path[T, struct{}]
}

// NewMirror mirrors the value that read returns. merge folds in another member's
// copy, and must give the same JSON whatever the order and however often.
func NewMirror[T any](r Rack, name string, read func() T, merge func(T) error) *Mirror[T] {
	m := &Mirror[T]{r, read, merge, Path[[]byte, *T]("/rack/pull/" + name), Path[T, struct{}]("/rack/push/" + name)}
	m.pull.Handle(r, func(_ context.Context, theirs []byte) (*T, error) {
		if ours := read(); !slices.Equal(digest(ours), theirs) {
			return &ours, nil
		}
		return nil, nil
	})
	m.push.Handle(r, func(_ context.Context, theirs T) (struct{}, error) { return struct{}{}, merge(theirs) })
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
		theirs, err := m.pull.Call(ctx, m.rack, peer.ID, ours)
		if err == nil && theirs != nil {
			// Keep makes up for a failure of either.
			_ = m.merge(*theirs)
			_, _ = m.push.Call(ctx, m.rack, peer.ID, m.read())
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
