package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/host/wire"
)

// patience is how long a transfer that breaks is tried again, from a node that is in the rack.
const patience = 8 * time.Second

var (
	// ErrUnreachable says that a node is not in the rack.
	ErrUnreachable = errors.New("not in the rack now")

	errAway = errors.New("it has no copy")
)

// A borrower is the part of a Reader that reads from other nodes.
type borrower struct {
	// stranded is set once a read has failed for want of a node.
	stranded atomic.Bool
	// favourite is the node that last gave what was asked.
	favourite atomic.Pointer[string]

	// turns keep reads of parts of one fragment from each fetching it.
	turns [16]sync.Mutex

	mu    sync.Mutex
	holds map[string]func() // each lets a node drop the object
}

func (b *borrower) close() {
	for _, release := range b.holds {
		release()
	}
	b.holds = nil
}

// away reports whether the store has no copy of the object just now.
func (r *Reader) away() bool {
	r.entry.place.RLock()
	defer r.entry.place.RUnlock()
	return r.entry.Away
}

// lenders returns the other nodes that may have the object. The one that has worked
// comes first, and until there is one, readers differ in their choice.
func (r *Reader) lenders() []string {
	s := r.store
	if s.rack == nil {
		return nil
	}
	s.mu.Lock()
	o := r.entry.Object
	s.mu.Unlock()
	if !o.listed() {
		o = r.Object
	}
	nodes := slices.DeleteFunc(o.Holders(), func(node string) bool { return node == s.rack.self })
	if xxh3.HashString(s.rack.self+string(r.ID))%2 == 0 {
		slices.Reverse(nodes)
	}
	if favourite := r.borrower.favourite.Load(); favourite != nil {
		if at := slices.Index(nodes, *favourite); at > 0 {
			nodes[0], nodes[at] = nodes[at], nodes[0]
		}
	}
	return nodes
}

// borrow fills data with whole fragments from number i on, from any nodes that
// have them or can repair them.
func (r *Reader) borrow(ctx context.Context, i int64, data []byte) error {
	peers := r.store.rack.peers
	for round, started := 0, time.Now(); ; round++ {
		var why []string
		broken, absent, first := false, false, i
		fetch := func(node string) error {
			got, err := r.borrowFrom(ctx, node, i, data)
			i, data = i+int64(got/FragmentSize), data[got:]
			return err
		}
		for _, node := range r.lenders() {
			err := fetch(node)
			if refusal(err) && round > 0 {
				if err = peers.Mend(ctx, node, Span{r.ID, i, 1}); err == nil {
					err = fetch(node)
				}
			}
			switch {
			case err == nil || ctx.Err() != nil:
				return context.Cause(ctx)
			case errors.Is(err, ErrUnreachable):
				absent, why = true, append(why, fmt.Sprintf("node %s has it, but is %v", node, ErrUnreachable))
			default:
				broken, why = broken || !refusal(err), append(why, fmt.Sprintf("node %s: %v", node, err))
			}
		}
		if i > first {
			round, started = 0, time.Now()
		}
		if round > 0 && !broken || time.Since(started) > patience {
			if absent {
				r.borrower.stranded.Store(true)
			} else if why == nil {
				why = []string{"no node has a copy any more"}
			}
			return fmt.Errorf("fragment %d (%s) cannot be read: %s", i, r.describe(i), strings.Join(why, "; "))
		}
		select {
		case <-time.After(time.Duration(min(round, 10)) * 50 * time.Millisecond):
			peers.Sync() // the copies may have moved
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// refusal reports whether an error is a node's own answer, and so would be given again.
func refusal(err error) bool {
	_, ok := errors.AsType[*wire.Error](err)
	return ok
}

// restoreFromCopy repairs a damaged fragment from another node's copy, and reports
// whether it could. The caller holds entry.mending.
func (r *Reader) restoreFromCopy(ctx context.Context, i int64, data []byte) bool {
	for _, node := range r.lenders() {
		if _, err := r.borrowFrom(ctx, node, i, data); err == nil && r.restore(i, data) == nil {
			if r.repaired.Add(1) == 1 {
				r.store.config.Log.Warn("repairing an object from its other copy", "owner", r.Owner, "name", r.Name, "node", node)
			}
			return true
		}
	}
	return false
}

// borrowFrom is borrow from one node, tried once. It returns how many bytes it has filled and checked.
func (r *Reader) borrowFrom(ctx context.Context, node string, i int64, data []byte) (got int, err error) {
	r.holdOn(node)
	body, err := r.store.rack.peers.Fetch(ctx, node, Span{r.ID, i, int64(len(data)+FragmentSize-1) / FragmentSize})
	if err != nil {
		return 0, err
	}
	defer body.Close()
	for part := range slices.Chunk(data, FragmentSize) {
		if err := readFragment(body, part); err != nil {
			return got, err
		}
		got += len(part)
	}
	_, _ = io.Copy(io.Discard, body) // so that the connection is used again
	r.borrower.favourite.Store(&node)
	return got, nil
}

// holdOn has a node keep the object for as long as the reader needs it.
func (r *Reader) holdOn(node string) {
	b := &r.borrower
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds[node] != nil || !r.Away || r.fragments() == 1 {
		return
	}
	if b.holds == nil {
		b.holds = map[string]func(){}
	}
	if release := r.store.rack.peers.Hold(node, r.ID); release != nil {
		b.holds[node] = release
	}
}

// readFragment reads a fragment as Serve wrote it. That of a draft may have grown past data.
func readFragment(body io.Reader, data []byte) error {
	var header [fragmentHeader]byte
	if _, err := io.ReadFull(body, header[:]); err != nil {
		return fmt.Errorf("the transfer broke off: %w", err)
	}
	whole, length := data, int(binary.BigEndian.Uint32(header[8:]))
	if length < len(data) || length > FragmentSize {
		return errors.New("it came with a wrong length")
	} else if length > len(data) {
		whole = make([]byte, length)
		defer copy(data, whole)
	}
	if _, err := io.ReadFull(body, whole); err != nil {
		return fmt.Errorf("the transfer broke off: %w", err)
	}
	if xxh3.Hash(whole) != binary.BigEndian.Uint64(header[:]) {
		return errors.New("it was damaged on the way")
	}
	return nil
}
