package node

import (
	"maps"
	"slices"
)

// ReadConfig and CheckRange are exported for tests.
var (
	ReadConfig = readConfig
	CheckRange = checkRange
)

// Operations returns the names of all that a node does.
func Operations() []string { return slices.Sorted(maps.Keys(operations)) }

// Held returns the bytes that count against a user's quota of objects, and its connections.
func (n *Node) Held(user string) (bytes, connections int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.account(user).held, n.account(user).connections
}

// Weight returns the weight that a user's next job gets.
func (n *Node) Weight(user string) float64 { return n.share(user).Weight }
