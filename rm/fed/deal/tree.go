package deal

import (
	"github.com/accelnode/accelnode/rm/fed"
)

// leastFree is the part of a busy node that a newcomer can count on, since it is shared.
const leastFree = 0.25

// A Rack is the tree as the dealers of one job see it.
type Rack struct {
	Tree fed.Tree
	// Home is the node that has the whole job.
	Home string
	// Shunned reports whether a node is to get no work. Those below it still may.
	Shunned func(id string) bool
	// Speed returns what one lane of a node is worth, where the dealer's own is 1.
	Speed func(id string) float64
}

// Offers returns a dealer's own node, and the subtrees that it deals to, without
// their links. Home deals to the other roots too, so each node is in one subtree.
func (r Rack) Offers(self string) (own Offer, below []Offer) {
	children := map[string][]fed.Member{}
	present := map[string]bool{}
	for _, m := range r.Tree {
		parent := m.Parent
		if present[m.ID] = true; !present[parent] {
			parent = r.Home
		}
		if m.ID != r.Home {
			children[parent] = append(children[parent], m)
		}
		if m.ID == self {
			own = Offer{ID: self, Nodes: 1, Lanes: r.lanes(m, 0)} // its load is the job's own, or shows in its rate
		}
	}
	var heads func(id string) []Offer
	heads = func(id string) (offers []Offer) {
		for _, m := range children[id] {
			if m.Draining || r.Shunned(m.ID) {
				offers = append(offers, heads(m.ID)...)
				continue
			}
			o := Offer{ID: m.ID, Nodes: 1, Lanes: r.lanes(m, 1)}
			for _, part := range heads(m.ID) {
				o.Nodes, o.Lanes = o.Nodes+part.Nodes, o.Lanes+part.Lanes
			}
			offers = append(offers, o)
		}
		return offers
	}
	return own, heads(self)
}

// lanes returns what a node has to offer, once some part of its load is counted.
func (r Rack) lanes(m fed.Member, loaded float64) float64 {
	if len(m.Devices) == 0 {
		return 1
	}
	cpu := m.Devices[0]
	return float64(max(cpu.Lanes, 1)) * max(1-loaded*cpu.Load, leastFree) * r.Speed(m.ID)
}

// Fastest returns the fastest node, if that is at least half as fast again as home.
func (r Rack) Fastest() (best Offer, ok bool) {
	own, _ := r.Offers(r.Home)
	for _, m := range r.Tree {
		if lanes := r.lanes(m, 1); !m.Draining && !r.Shunned(m.ID) && lanes >= 1.5*own.Lanes && lanes > best.Lanes {
			best, ok = Offer{ID: m.ID, Nodes: 1, Lanes: lanes}, true
		}
	}
	return best, ok
}

// Moves reports whether a serial job should start again on a faster node, once home
// has taken some seconds over a part of it. bytes is all that it reads and writes.
func Moves(home, faster Offer, bytes, seconds, part float64) bool {
	if seconds < 3*brief || faster.Link == 0 {
		return false
	}
	here := seconds / part
	there := opening + max(here*home.Lanes/faster.Lanes, bytes/faster.Link, bytes/serveRate)
	return there < 0.8*(here-seconds)
}
