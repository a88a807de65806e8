package replica

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/store"
)

const (
	// wanted is how many nodes keep an object.
	wanted = 2
	// mostBackOff is the longest wait after a repair has failed.
	mostBackOff = time.Minute
)

const (
	fetchPath = "/store/fragments"
	holdPath  = "/store/hold"

	takeCall      call[store.Offer, wire.None]          = "/store/take"
	mendCall      call[store.Span, wire.None]           = "/store/mend"
	unsettledCall call[string, map[store.ID]int64]      = "/store/unsettled"
	collectCall   call[wire.Collection, wire.Collected] = "/store/collect"
)

var errDraining = errors.New("it is drained")

func (k *Keeper) serveCopies() {
	serve(k, fetchPath, func(_ context.Context, span store.Span, w http.ResponseWriter) {
		sent := &counter{Writer: w}
		if err := k.Store.Serve(span, sent); err != nil && sent.bytes == 0 {
			wire.Fail(w, err)
		}
	})
	serve(k, holdPath, func(ctx context.Context, id store.ID, w http.ResponseWriter) {
		if release, err := k.Store.Hold(id); err == nil {
			defer release()
			beat(w)
			<-ctx.Done()
		}
	})
	takeCall.handle(k, func(ctx context.Context, offer store.Offer) (wire.None, error) {
		if !k.usable(k.self) {
			return wire.None{}, errDraining
		}
		return wire.None{}, k.Store.Take(ctx, offer)
	})
	mendCall.handle(k, func(ctx context.Context, span store.Span) (wire.None, error) {
		return wire.None{}, k.Store.Mend(ctx, span)
	})
	unsettledCall.handle(k, func(_ context.Context, owner string) (map[store.ID]int64, error) {
		return k.Store.Unsettled(owner), nil
	})
	collectCall.handle(k, k.Node.Collect)
}

type counter struct {
	io.Writer
	bytes int
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += len(p)
	return c.Writer.Write(p)
}

// Fetch implements store.Peers.
func (k *Keeper) Fetch(ctx context.Context, node string, span store.Span) (io.ReadCloser, error) {
	return k.open(ctx, node, fetchPath, span)
}

// Mend implements store.Peers.
func (k *Keeper) Mend(ctx context.Context, node string, span store.Span) error {
	_, err := mendCall.ask(ctx, k, node, span)
	return err
}

// Hold implements store.Peers.
func (k *Keeper) Hold(node string, id store.ID) (release func()) {
	body, err := k.open(k.life, node, holdPath, id)
	if err != nil {
		return nil
	}
	return func() { _ = body.Close() } // which is how the node hears of it
}

// Unsettled implements store.Peers.
func (k *Keeper) Unsettled(owner string) map[store.ID]int64 {
	var mu sync.Mutex
	all := map[store.ID]int64{}
	k.each(func(node string) {
		some, _ := unsettledCall.ask(k.life, k, node, owner) // a node that fails will finish nothing
		mu.Lock()
		defer mu.Unlock()
		for id, bytes := range some {
			all[id] = max(all[id], bytes)
		}
	})
	return all
}

// Collect has every other node tend an owner's objects, and adds what they did to done.
func (k *Keeper) Collect(ctx context.Context, q wire.Collection, done *wire.Collected) {
	var mu sync.Mutex
	k.each(func(node string) {
		did, err := collectCall.ask(ctx, k, node, q)
		if err != nil {
			did.Failures = []string{err.Error()}
		}
		mu.Lock()
		defer mu.Unlock()
		done.Freed, done.Verified, done.Repaired = done.Freed+did.Freed, done.Verified+did.Verified, done.Repaired+did.Repaired
		done.Moved, done.MovedBytes, done.ColdBytes = done.Moved+did.Moved, done.MovedBytes+did.MovedBytes, done.ColdBytes+did.ColdBytes
		for _, failure := range did.Failures {
			done.Failures = append(done.Failures, fmt.Sprintf("node %s: %s", node, failure))
		}
	})
}

// Secure implements store.Peers.
func (k *Keeper) Secure(offer store.Offer, preferred string) string {
	first := offer.Objects[0]
	for giveUp := time.Now().Add(settling); ; {
		var failure error
		for _, node := range k.others(k.ranked(string(first.ID), preferred)) {
			_, err := takeCall.ask(k.life, k, node, offer)
			if err == nil {
				return node
			}
			failure = fmt.Errorf("node %s: %w", node, err)
		}
		// For a moment, a node may not see this one, or may still be ending its own run of the job.
		if failure == nil {
			return ""
		} else if time.Now().After(giveUp) || !pause(k.life, tick, k.Rack.Changed()) {
			k.Log.Warn("an object is on one node only", "owner", first.Owner, "name", first.Name, "error", failure)
			return ""
		}
	}
}

// repair keeps the objects that this node holds on the right number of nodes.
func (k *Keeper) repair() {
	for backOff := tick; ; {
		moved, changed := k.Rack.Changed(), k.Store.Changed()
		k.Sync()
		var again <-chan time.Time
		failures := 0
		for _, o := range k.Store.Held() {
			if settled, err := k.tend(k.life, o); k.life.Err() != nil {
				return
			} else if !settled {
				again = time.After(max(min(k.RepairAfter, retryEvery), tick))
			} else if err != nil {
				if failures++; failures == 1 {
					k.Log.Warn("cannot repair an object", "owner", o.Owner, "name", o.Name, "error", err)
				}
			}
		}
		if backOff = min(2*backOff, mostBackOff); failures == 0 {
			backOff = tick
		} else if again == nil {
			again = time.After(backOff)
		}
		select {
		case <-moved:
		case <-changed:
			pause(k.life, retryEvery, moved) // a burst of changes gets one pass
		case <-again:
		case <-k.life.Done():
			return
		}
	}
}

// tend adds copies of an object, or drops this node's, if that is up to this node.
// It reports false while an absent node is being waited for.
func (k *Keeper) tend(ctx context.Context, o store.Object) (settled bool, err error) {
	holders := o.Holders()
	if len(holders) == wanted && k.usable(holders[0]) && k.usable(holders[1]) {
		return true, nil
	}
	good := k.usableHolders(o)
	// A node that is draining sees to its own copies, or else is about to restart.
	counted := slices.DeleteFunc(holders, func(node string) bool { return k.lost(node, k.RepairAfter) })
	switch place := slices.Index(good, k.self); {
	case place >= wanted:
		return true, k.shed(ctx, o, good[:wanted])
	case len(good) >= wanted || place > 0 || place < 0 && len(good) > 0:
		return true, nil
	case len(counted) >= wanted:
		return len(k.Absent(counted)) == 0, nil
	}
	return true, k.replenish(ctx, o)
}

// usableHolders returns the usable nodes that have an object, in the order of ranked.
func (k *Keeper) usableHolders(o store.Object) []string {
	holders := o.Holders()
	return slices.DeleteFunc(k.ranked(string(o.ID), ""), func(node string) bool { return !slices.Contains(holders, node) })
}

// replenish has usable nodes copy an object, until enough have it or no more can.
func (k *Keeper) replenish(ctx context.Context, o store.Object) (failure error) {
	for _, node := range k.others(k.ranked(string(o.ID), "")) {
		k.Sync(node)
		now, ok := k.Store.Lookup(o.ID)
		if !ok || len(k.usableHolders(now)) >= wanted {
			return nil
		} else if slices.Contains(now.Holders(), node) {
			continue
		}
		offer, err := k.Store.Offer(now)
		if err == nil {
			_, err = takeCall.ask(ctx, k, node, offer)
		}
		if err != nil {
			failure = cmp.Or(failure, fmt.Errorf("node %s: %w", node, err))
			continue
		}
		k.Log.Info("copied an object", "owner", o.Owner, "name", o.Name, "to", node, "bytes", o.Size)
		if k.Sync(node); len(k.usableHolders(now))+1 >= wanted {
			return nil
		}
	}
	return failure
}

// shed drops this node's copy of an object, once some others have read theirs and
// found it sound. They come before this one in an order that is the same
// everywhere, so the first two that have a copy never drop it.
func (k *Keeper) shed(ctx context.Context, o store.Object, keepers []string) error {
	for _, node := range keepers {
		if err := k.Mend(ctx, node, store.Span{ID: o.ID, Count: math.MaxInt64}); err != nil {
			return fmt.Errorf("node %s: %w", node, err)
		}
	}
	return k.Store.Shed(ctx, o.ID)
}

// handOverCopies sees to it that the rack does not need this node's copies. They stay here too.
func (k *Keeper) handOverCopies(ctx context.Context) error {
	for _, o := range k.Store.Held() {
		if len(k.usableHolders(o)) >= wanted {
			continue
		}
		err := k.replenish(ctx, o)
		if now, ok := k.Store.Lookup(o.ID); ok && err == nil && len(k.usableHolders(now)) == 0 {
			err = errors.New("no other node is there to take it; add one, or stop this one all the same, and it keeps its store")
		}
		if err != nil {
			return fmt.Errorf("%s's store:%s cannot be handed over: %w", o.Owner, o.Name, err)
		}
	}
	return nil
}
