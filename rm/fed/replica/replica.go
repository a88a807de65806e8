// Package replica makes one store of those in a rack, and keeps its submitted
// jobs running. docs/replicas.md is the manual.
//
// Every node hears of every object and job, and two have the bytes. There is no
// election and no quorum: what nodes tell each other merges in any order, as
// package store defines, and a job that two nodes finish gives one object.
//
// A Keeper is safe for concurrent use. Keep returns once its goroutines have ended.
package replica

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/rm/fed"
	"github.com/accelnode/accelnode/rm/store"
)

const (
	// tick is how often a node looks at its jobs, besides when the rack changes.
	tick = 250 * time.Millisecond
	// retryEvery is how long a node waits before it tries again what has failed.
	retryEvery = 2 * time.Second
	// settling is how long after its start a node may still be finding the others.
	settling = 5 * time.Second
)

// A Config is what a Keeper works with.
type Config struct {
	Rack  fed.Rack
	Store *store.Store
	Node  Node
	// RepairAfter is how long a node may be absent before its copies are replaced.
	RepairAfter time.Duration
	Log         *slog.Logger
}

// A Keeper is one node's part in the rack's store.
type Keeper struct {
	Config
	self    string
	life    context.Context
	started time.Time
	// settled is closed once what the store says can be taken as current.
	settled chan struct{}
	settle  func()
	working sync.WaitGroup

	mu      sync.Mutex
	stopped bool
	peers   map[string]*peer
	seen    map[string]time.Time // when each node was last in the tree
	leading map[string]bool      // the jobs that have a goroutine here
	// nextUnloading is the earliest time for another job to leave for overload.
	nextUnloading time.Time
}

// New shares a store with its rack, until life ends. The caller must call Keep.
func New(life context.Context, c Config) (*Keeper, error) {
	k := &Keeper{
		Config: c, self: c.Rack.Self(), life: life, started: time.Now(), settled: make(chan struct{}),
		peers: map[string]*peer{}, seen: map[string]time.Time{}, leading: map[string]bool{},
	}
	k.settle = sync.OnceFunc(func() { close(k.settled) })
	returning, err := c.Store.Share(k.self, k)
	if err != nil {
		return nil, err
	}
	if !returning {
		k.settle()
	}
	newsCall.handle(k, k.hear)
	k.serveCopies()
	k.serveJobs()
	return k, nil
}

// Keep trades news, repairs copies and watches over jobs, until the Keeper's life ends.
func (k *Keeper) Keep() {
	defer time.AfterFunc(settling, k.settle).Stop()
	k.spawn(k.gossip)
	k.spawn(k.repair)
	k.watchJobs()
	k.mu.Lock()
	k.stopped = true
	k.mu.Unlock()
	k.working.Wait()
}

// enter counts some work that Keep must wait for, unless it is too late for that.
func (k *Keeper) enter() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	if !k.stopped {
		k.working.Add(1)
	}
	return !k.stopped
}

// spawn does work on a goroutine of its own, unless the Keeper has stopped.
func (k *Keeper) spawn(work func()) {
	if k.enter() {
		go func() {
			defer k.working.Done()
			work()
		}()
	}
}

// pause waits for a time or a signal, and reports whether ctx still lasts.
func pause(ctx context.Context, longest time.Duration, signal <-chan struct{}) bool {
	select {
	case <-time.After(longest):
	case <-signal:
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// look notes who is in the tree.
func (k *Keeper) look() {
	tree, now := k.Rack.Tree(), time.Now()
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, m := range tree {
		k.seen[m.ID] = now
	}
}

// live reports whether a node is in the tree.
func (k *Keeper) live(node string) bool {
	_, ok := k.Rack.Tree().Find(node)
	return ok
}

// lost reports whether a node has been out of the tree for some time. One that
// has not been seen since this node started is given time to show up.
func (k *Keeper) lost(node string, least time.Duration) bool {
	if k.live(node) {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return time.Since(cmp.Or(k.seen[node], k.started.Add(settling))) >= least
}

// Absent returns those of some nodes that are not in the tree.
func (k *Keeper) Absent(nodes []string) []string {
	return slices.DeleteFunc(slices.Clone(nodes), k.live)
}

// usable reports whether a node can be given work and data.
func (k *Keeper) usable(node string) bool {
	m, ok := k.Rack.Tree().Find(node)
	return ok && !m.Draining
}

// ranked returns the usable nodes, in an order that is the same on every node and
// differs for each key. A preferred one comes first.
func (k *Keeper) ranked(key, preferred string) (nodes []string) {
	weights := map[string]uint64{}
	for _, m := range k.Rack.Tree() {
		if !m.Draining {
			nodes, weights[m.ID] = append(nodes, m.ID), 1+xxh3.HashString(key+m.ID)/2
		}
	}
	weights[preferred] = 0
	slices.SortFunc(nodes, func(a, b string) int { return cmp.Compare(weights[a], weights[b]) })
	return nodes
}

// others returns nodes without this one.
func (k *Keeper) others(nodes []string) []string {
	return slices.DeleteFunc(nodes, func(node string) bool { return node == k.self })
}

// each calls a function for every other node in the tree, at once.
func (k *Keeper) each(do func(node string)) {
	k.Rack.Tree().Each(k.self, func(m fed.Member) { do(m.ID) })
}

// Empty hands the jobs and the copies of a draining node to others, and returns
// once that is done. A job that no other node can run is finished here.
func (k *Keeper) Empty(ctx context.Context) error {
	k.Sync()
	for {
		jobs := slices.DeleteFunc(k.Store.Jobs(), func(job store.Job) bool {
			return job.Primary != k.self && (job.Alternate != k.self || !k.live(job.Primary))
		})
		if len(jobs) == 0 {
			return k.handOverCopies(ctx)
		}
		for _, job := range jobs {
			if err := k.Stuck(job); err != nil && job.Primary == k.self && !k.usable(job.Alternate) {
				return fmt.Errorf("job %s can neither move nor finish: %w", job.ID, err)
			}
		}
		if !pause(ctx, tick, k.Store.Changed()) {
			return context.Cause(ctx)
		}
	}
}
