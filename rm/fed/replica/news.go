package replica

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/rm/store"
)

const (
	// informants is how many nodes, from the top of the tree, every node trades news
	// with. So in a large rack, a write and a later read meet there.
	informants = 8
	// gossipEvery is how often a node trades news when it has none.
	gossipEvery = 5 * time.Second
	// tries is how often a trade that breaks is begun.
	tries = 3
)

// newsCall gives a node news, and gets its own since a cursor.
const newsCall call[bulletin, bulletin] = "/store/news"

type bulletin struct {
	News   store.News   `json:"news"`
	Cursor store.Cursor `json:"cursor"`
}

// A peer is what this node has traded with another. Keeper.mu guards it, but for
// the cursors, which belong to the one trade under way.
type peer struct {
	told, heard store.Cursor
	// next is closed once a trade that has not begun yet is over. It is nil if none is wanted.
	next    chan struct{}
	trading bool
	// stalled says that its last trade timed out, so nothing waits for the next.
	stalled bool
}

// Sync implements store.Peers.
func (k *Keeper) Sync(also ...string) {
	select {
	case <-k.settled:
	case <-k.life.Done():
	}
	k.trade(also)
}

func (k *Keeper) trade(also []string) {
	var trades []<-chan struct{}
	for i, m := range k.Rack.Tree() {
		if m.ID != k.self && (i < informants || slices.Contains(also, m.ID)) {
			if over, wait := k.wantTrade(m.ID); wait {
				trades = append(trades, over)
			}
		}
	}
	for _, over := range trades {
		select {
		case <-over:
		case <-k.life.Done():
		}
	}
}

// wantTrade has a trade with a node begin soon. All who want one meanwhile share it.
func (k *Keeper) wantTrade(node string) (over <-chan struct{}, wait bool) {
	k.mu.Lock()
	p := k.peers[node]
	if p == nil {
		p = &peer{}
		k.peers[node] = p
	}
	if p.next == nil {
		p.next = make(chan struct{})
	}
	over, wait, idle := p.next, !p.stalled, !p.trading
	p.trading = true
	k.mu.Unlock()
	if idle {
		k.spawn(func() { k.keepTrading(node, p) })
	}
	return over, wait
}

func (k *Keeper) keepTrading(node string, p *peer) {
	for {
		k.mu.Lock()
		over := p.next
		p.next, p.trading = nil, over != nil
		k.mu.Unlock()
		if over == nil {
			return
		}
		err := k.tradeWith(node, p)
		for try := 1; try < tries && broken(err) && pause(k.life, tick/5, nil); try++ {
			err = k.tradeWith(node, p)
		}
		if err == nil {
			k.settle()
		} else if refused(err) {
			k.Log.Warn("a node did not take the store's news", "node", node, "error", err)
		}
		k.mu.Lock()
		p.stalled = errors.Is(err, errStalled)
		k.mu.Unlock()
		close(over)
	}
}

// broken reports whether a call failed in a way that it may not a moment later.
func broken(err error) bool {
	return err != nil && !refused(err) && !errors.Is(err, errStalled) && !errors.Is(err, store.ErrUnreachable)
}

func (k *Keeper) tradeWith(node string, p *peer) error {
	news, now, err := k.Store.Since(p.told)
	if err != nil {
		return wire.Portable(err) // another try would fare no better
	}
	reply, err := newsCall.ask(k.life, k, node, bulletin{news, p.heard})
	if err != nil {
		return err
	}
	p.told = now
	if err := k.Store.Merge(reply.News); err != nil {
		k.Log.Warn("cannot record the store's news", "node", node, "error", err)
		return err
	}
	p.heard = reply.Cursor
	return nil
}

func (k *Keeper) hear(_ context.Context, b bulletin) (reply bulletin, err error) {
	reply.News, reply.Cursor, err = k.Store.Since(b.Cursor)
	return reply, cmp.Or(err, k.Store.Merge(b.News))
}

// gossip passes on what no caller waits for, and catches up with nodes that come.
func (k *Keeper) gossip() {
	for {
		moved, changed := k.Rack.Changed(), k.Store.Changed()
		k.trade(nil)
		select {
		case <-moved:
		case <-changed:
			pause(k.life, tick, moved)
		case <-time.After(gossipEvery):
		case <-k.life.Done():
			return
		}
	}
}
