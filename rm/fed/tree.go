package fed

import (
	"cmp"
	"slices"
	"sync"

	"github.com/accelnode/accelnode/host/wire"
)

// A Member is a node of a rack.
type Member = wire.Member

// A Tree is the live members, by level and then by id. A parent has a lower level
// than its children.
type Tree []Member

// Find returns the member with an id.
func (t Tree) Find(id string) (Member, bool) {
	if i := slices.IndexFunc(t, func(m Member) bool { return m.ID == id }); i >= 0 {
		return t[i], true
	}
	return Member{}, false
}

// Children returns the members right below one. Those of "" are the roots: level
// 0, and any member whose parent is not in the tree.
func (t Tree) Children(id string) (children Tree) {
	for _, m := range t {
		if m.Parent == id {
			children = append(children, m)
		} else if id == "" {
			if _, ok := t.Find(m.Parent); !ok {
				children = append(children, m)
			}
		}
	}
	return children
}

// Sort puts the members in the order of a Tree.
func (t Tree) Sort() {
	slices.SortFunc(t, func(a, b Member) int { return cmp.Or(cmp.Compare(a.Level, b.Level), cmp.Compare(a.ID, b.ID)) })
}

// A View holds a tree for a Rack, and provides its Tree and Changed.
type View struct {
	mu      sync.Mutex
	tree    Tree
	changed chan struct{}
}

// Tree implements Rack.
func (v *View) Tree() Tree {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.tree
}

// Changed implements Rack.
func (v *View) Changed() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed == nil {
		v.changed = make(chan struct{})
	}
	return v.changed
}

// Show replaces the tree with one that it sorts and keeps.
func (v *View) Show(t Tree) {
	t.Sort()
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.changed != nil && !slices.EqualFunc(t, v.tree, SamePlace) {
		close(v.changed)
		v.changed = nil
	}
	v.tree = t
}

// SamePlace reports whether going from a to b is no change in the sense of Rack.Changed.
func SamePlace(a, b Member) bool {
	return a.ID == b.ID && a.Address == b.Address && a.Started.Equal(b.Started) &&
		a.Parent == b.Parent && a.Alternate == b.Alternate && a.Draining == b.Draining
}
