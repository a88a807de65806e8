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

const (
	// mostAhead is the most fragments that are asked for at once. A reader starts
	// with one, and doubles that for as long as it reads in order.
	mostAhead = 32
	// mostLoans is how many transfers a reader keeps open.
	mostLoans = 8
	// patience is how long a transfer that breaks is tried again, from a node that is in the rack.
	patience = 8 * time.Second
)

var (
	// ErrUnreachable says that a node is not in the rack.
	ErrUnreachable = errors.New("not in the rack now")

	errAway = errors.New("it has no copy")
)

// A borrower is the part of a Reader that reads from other nodes.
type borrower struct {
	// stranded is set once a read has failed for want of a node.
	stranded atomic.Bool

	mu    sync.Mutex
	loans []*loan           // that are not in use, the latest last
	holds map[string]func() // each lets a node drop the object
}

// A loan is a transfer of a span of fragments, of which some have been read.
type loan struct {
	node string
	span Span
	next int64
	body io.ReadCloser
	stop context.CancelFunc
}

func (l *loan) close() {
	if l.body != nil {
		_ = l.body.Close() // it was only read
	}
	l.stop()
}

func (b *borrower) close() {
	for _, l := range b.loans {
		l.close()
	}
	for _, release := range b.holds {
		release()
	}
	b.loans, b.holds = nil, nil
}

// lenders returns the other nodes that may have the object. Each node starts with another.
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
	return nodes
}

// borrow fills data with a fragment from any node that has it, or can repair it.
func (r *Reader) borrow(ctx context.Context, i int64, data []byte) error {
	peers, started := r.store.rack.peers, time.Now()
	for round := 0; ; round++ {
		var why []string
		broken, absent := false, false
		for _, node := range r.lenders() {
			err := r.borrowFrom(ctx, node, i, data)
			if refusal(err) && round > 0 {
				if err = peers.Mend(ctx, node, Span{r.ID, i, 1}); err == nil {
					err = r.borrowFrom(ctx, node, i, data)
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
		if round > 0 && (!broken || time.Since(started) > patience) {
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
		if r.borrowFrom(ctx, node, i, data) == nil && r.restore(i, data) == nil {
			if r.repaired.Add(1) == 1 {
				r.store.config.Log.Warn("repairing an object from its other copy", "owner", r.Owner, "name", r.Name, "node", node)
			}
			return true
		}
	}
	return false
}

// borrowFrom fills data with the start of a fragment from one node, and checks it.
func (r *Reader) borrowFrom(ctx context.Context, node string, i int64, data []byte) (err error) {
	l := r.takeLoan(node, i)
	if l.body == nil {
		var life context.Context
		life, l.stop = context.WithCancel(context.WithoutCancel(ctx))
		unwatch := context.AfterFunc(ctx, l.stop)
		l.body, err = r.store.rack.peers.Fetch(life, node, l.span)
		unwatch()
	}
	if err == nil {
		unwatch := context.AfterFunc(ctx, l.stop)
		err = readFragment(l.body, data)
		unwatch()
	}
	if err != nil {
		l.close()
		return err
	}
	if l.next++; l.next == l.span.First+l.span.Count {
		_, _ = io.Copy(io.Discard, l.body) // so that the connection is used again
		l.close()
		l.body = nil
	}
	r.keepLoan(l)
	return nil
}

// takeLoan returns a transfer whose next fragment is i. If it has no body, it is still to be asked for.
func (r *Reader) takeLoan(node string, i int64) *loan {
	b := &r.borrower
	b.mu.Lock()
	defer b.mu.Unlock()
	count := int64(1)
	if at := slices.IndexFunc(b.loans, func(l *loan) bool { return l.node == node && l.next == i }); at >= 0 {
		l := b.loans[at]
		if b.loans = slices.Delete(b.loans, at, at+1); l.body != nil {
			return l
		}
		count = 2 * l.span.Count
	}
	return &loan{node: node, span: Span{r.ID, i, min(count, mostAhead, r.fragments()-i)}, next: i}
}

// keepLoan keeps a transfer for the next read, and has its node keep the object for that.
func (r *Reader) keepLoan(l *loan) {
	b := &r.borrower
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.holds == nil {
		b.holds = map[string]func(){}
	}
	if b.holds[l.node] == nil && r.Away && r.fragments() > 1 {
		b.holds[l.node] = r.store.rack.peers.Hold(l.node, r.ID)
	}
	if b.loans = append(b.loans, l); len(b.loans) > mostLoans {
		b.loans[0].close()
		b.loans = slices.Delete(b.loans, 0, 1)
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
