package wire

import "time"

// What a client asks of a node about its rack.
const (
	// Nodes lists the nodes of the rack: those that are live, then those that are not.
	Nodes Op[None, NodesReply] = "nodes"
	// Drain empties a node, and replies once it is empty.
	Drain Op[DrainRequest, None] = "drain"
	// Admissions lists the nodes and remote users that were let in, oldest first.
	Admissions Op[None, []Admission] = "cluster.list"
	// Expel removes the node or the remote user with an id, a name or an address. For
	// a node, that ends every tag that was granted so far, since it could forge those.
	Expel Op[string, []Admission] = "cluster.remove"
	// Retire is Expel for a node whose keys are in safe hands, and ends no tag.
	Retire Op[string, []Admission] = "cluster.retire"
)

// A Member is a node of a rack, as it last described itself.
type Member struct {
	ID      string `json:"id"`
	Host    string `json:"host"`    // the machine's name
	Address string `json:"address"` // host:port
	Version string `json:"version"` // of its build
	// Started tells a node that has restarted from one that was only silent.
	Started time.Time `json:"started"`
	Level   int       `json:"level"`
	// Parent is the node above through which it is linked now, if any. That is
	// Primary unless Primary has failed. Alternate is next in line; at level 0, it
	// is another node of that level.
	Parent    string `json:"parent,omitempty"`
	Primary   string `json:"primary,omitempty"`
	Alternate string `json:"alternate,omitempty"`
	// Absent says why it is not live, as only a NodesReply can.
	Absent string `json:"absent,omitempty"`
	Condition
}

// A Condition is what a node has to offer, and how much of that is in use.
type Condition struct {
	Devices []MemberDevice `json:"devices"` // the CPU first
	Jobs    int            `json:"jobs"`    // its own, running or waiting
	// Draining says that it is to be given no new work and no new data.
	Draining bool `json:"draining,omitempty"`
}

// A MemberDevice is a device of a member.
type MemberDevice struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Lanes  int    `json:"lanes"`
	Memory int    `json:"memory"`
	// Load is the part of its lanes that was busy in the last second or so, from 0 to 1.
	Load float64 `json:"load"`
}

// A NodesReply is a rack as one node sees it.
type NodesReply struct {
	Self  string   `json:"self"`
	Nodes []Member `json:"nodes"`
}

// A DrainRequest names a node by its id or address, or with neither, the one asked.
type DrainRequest struct {
	Node string `json:"node,omitempty"`
	// Undo has it take work again.
	Undo bool `json:"undo,omitempty"`
}

// An Admission records that a token was spent.
type Admission struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	// Name is a user's name, or the address at which a node joined.
	Name string `json:"name"`
	// Key is the SHA-256 of the public key that was certified.
	Key      string    `json:"key"`
	Admitted time.Time `json:"admitted"`
	Removed  time.Time `json:"removed,omitzero"`
}
