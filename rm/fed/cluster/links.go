package cluster

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/accelnode/accelnode/rm/fed"
)

const (
	// stuckTicks is how long NATS has at first to find a parent, before it is started afresh.
	stuckTicks = 8
	// returnTicks is how long a better parent must be live before a node first tries to move to it.
	returnTicks = 8
)

// above returns the nodes that could be this one's parent, live or not, the best
// first: those of --join in its order, then those of the nearest level. Nodes differ
// in the order of the rest, which spreads them.
func (c *Cluster) above() fed.Tree {
	rank := func(m fed.Member) uint {
		return uint(slices.IndexFunc(c.config.Join, func(address string) bool { return address == m.Address || c.namedAt(address) == m.ID }))
	}
	nodes := slices.DeleteFunc(c.roster.all(), func(m fed.Member) bool { return m.Level >= c.level })
	slices.SortFunc(nodes, func(a, b fed.Member) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Level, a.Level), cmp.Compare(xxh3.HashString(c.Self()+a.ID), xxh3.HashString(c.Self()+b.ID)))
	})
	return nodes
}

// neighbours returns the primary, which may be absent, and a live alternate to the parent.
func (c *Cluster) neighbours(parent string) (primary, alternate string) {
	var nodes fed.Tree
	if c.level == 0 {
		nodes = slices.DeleteFunc(c.roster.all(), func(m fed.Member) bool { return m.Level > 0 })
		if next := slices.IndexFunc(nodes, func(m fed.Member) bool { return m.ID > c.Self() }); next > 0 {
			nodes = slices.Concat(nodes[next:], nodes[:next])
		}
	} else if nodes = c.above(); len(nodes) > 0 {
		primary = nodes[0].ID
	}
	return primary, firstLive(nodes, cmp.Or(parent, primary))
}

func firstLive(nodes fed.Tree, except string) string {
	for _, m := range nodes {
		if m.Absent == "" && m.ID != except {
			return m.ID
		}
	}
	return ""
}

// keepLinked gives NATS the nodes to link to. NATS itself moves on from one that
// fails, but never returns, and waits half a minute if stale routes look like a loop.
func (c *Cluster) keepLinked() {
	var lost, astray, tries, returns int
	c.every(tick, func() {
		if err := c.savePlace(); err != nil {
			c.complain(err.Error())
		}
		// NATS cannot be told to drop one link, and all but a removed node's come back.
		if c.purge.Swap(false) {
			c.bus.links = c.links(0)
			if err := c.bus.start(); err != nil {
				c.complain(err.Error())
				c.purge.Store(true)
			}
			return
		}
		parent, best := c.self.Load().Parent, firstLive(c.above(), "")
		lost, astray = count(lost, parent == ""), count(astray, parent != "" && best != "" && parent != best)
		if parent != "" {
			tries = 0
		}
		if parent == best {
			returns = 0
		}
		switch {
		case c.level == 0 || lost > 0 && lost <= stuckTicks<<min(tries, 2):
			if links := c.links(tries); !slices.Equal(links, c.bus.links) {
				c.bus.link(links)
			}
		case astray > returnTicks<<min(returns, 6):
			c.bus.link(nil) // the pause lets the old routes fade
			astray, returns = 0, returns+1
		case lost > 0:
			lost, tries = 0, tries+1
			c.bus.link(c.links(tries))
		}
	})
}

// count counts the ticks for which something has held.
func count(ticks int, holds bool) int {
	if holds {
		return ticks + 1
	}
	return 0
}

// links returns the addresses to link to. Below level 0, live nodes come first,
// and turn says with which of the others to begin.
func (c *Cluster) links(turn int) []string {
	if c.level == 0 {
		return slices.Compact(slices.Sorted(slices.Values(slices.DeleteFunc(c.topAddresses(), func(a string) bool { return a == c.address }))))
	}
	var live, absent []string
	for _, m := range c.above() {
		if m.Absent == "" {
			live = append(live, m.Address)
		} else if m.Address != c.address {
			absent = append(absent, m.Address)
		}
	}
	turn %= max(len(absent), 1)
	return slices.Concat(live, absent[turn:], absent[:turn])
}
