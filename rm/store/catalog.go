package store

import (
	"cmp"
	"context"
	"io"
	"maps"
	"os"
	"slices"
)

// Peers is how a store reaches the others of its rack. Every call ends by itself.
type Peers interface {
	// Sync trades news with the rack, and for certain with the given nodes if they answer.
	Sync(also ...string)
	// Secure has one other node take an offer, the preferred one if it can. It
	// returns that node, or "" if there is none.
	Secure(offer Offer, preferred string) string
	// Unsettled gathers what Store.Unsettled gives on the other nodes.
	Unsettled(owner string) map[ID]int64
	// Fetch gives what Store.Serve writes on a node. This and Mend fail with a
	// *wire.Error if the node refuses, and with ErrUnreachable if it is not in the rack.
	Fetch(ctx context.Context, node string, span Span) (io.ReadCloser, error)
	// Mend calls Store.Mend on a node.
	Mend(ctx context.Context, node string, span Span) error
	// Hold has a node keep an object's bytes until release is called. That is nil if it could not.
	Hold(node string, id ID) (release func())
}

// News is some of what a store knows of its rack. It can be merged in any order,
// and any number of times.
type News struct {
	Objects []Object `json:"objects,omitempty"`
	Jobs    []Job    `json:"jobs,omitempty"`
	// Gone has the removed objects, and the ranks with which jobs have ended.
	Gone map[ID]int64 `json:"gone,omitempty"`
}

// A Cursor is a point in the changes of a store. It holds until that is closed.
type Cursor struct {
	Epoch   ID  `json:"epoch"`
	Changes int `json:"changes"`
}

// A catalog is what a store keeps once it has been in a rack. Store.mu guards all
// but self and peers. Such a store lists every object of the rack among its own.
type catalog struct {
	self  string
	peers Peers

	epoch   ID
	changes []ID // of objects and jobs, in order
	changed chan struct{}

	gone map[ID]int64
	jobs map[ID]Job
	pins map[ID]int // how many unfinished jobs have an object as an input or a draft
	// displaced has the objects that have lost a name to another.
	displaced map[ID]bool
}

const (
	goneBucket = "gone"
	nodeKey    = "node"
)

// listed reports whether the rack knows the object, as it does once that is committed.
func (o *Object) listed() bool { return o.Copies != nil }

// Holders returns the nodes that have the object's bytes, whether they are live or not.
func (o *Object) Holders() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(o.Copies)), func(node string) bool { return o.Copies[node]%2 == 0 })
}

// claim has the object say whether a node holds it.
func (o *Object) claim(node string, holds bool) {
	if (o.Copies[node]%2 == 1) != holds {
		copies := map[string]int{}
		maps.Copy(copies, o.Copies)
		copies[node]++
		o.Copies = copies
	}
}

// loadCatalog makes a store that has been in a rack behave as one that is cut off.
func (s *Store) loadCatalog() error {
	c := &catalog{
		peers: nobody{}, epoch: newID(), changed: make(chan struct{}),
		gone: map[ID]int64{}, jobs: map[ID]Job{}, pins: map[ID]int{}, displaced: map[ID]bool{},
	}
	err := s.index.view(func(tx indexTx) error {
		if tx.bucket(goneBucket) == nil {
			return nil
		}
		return cmp.Or(tx.get(metaBucket, nodeKey, &c.self), tx.bucket(goneBucket).ForEach(func(id, _ []byte) error {
			var rank int64
			err := tx.get(goneBucket, string(id), &rank)
			c.gone[ID(id)] = rank
			return err
		}))
	})
	if err != nil || c.self == "" {
		return err
	}
	ended, err := s.Ended()
	if err != nil {
		return err
	}
	unfinished, err := all[Job](s.index, jobsBucket)
	for _, job := range append(ended, unfinished...) {
		c.setJob(job)
	}
	c.changes = slices.Concat(slices.Collect(maps.Keys(c.gone)), slices.Collect(maps.Keys(c.jobs)))
	for id, e := range s.objects {
		if c.changes = append(c.changes, id); e.Displaced > 0 {
			c.displaced[id] = true
		}
	}
	s.rack = c
	files, _ := os.ReadDir(s.folder(false)) // at worst, the start of a copy stays until the next one
	for _, file := range files {
		if e := s.objects[ID(file.Name())]; e != nil && e.Away {
			_ = os.Remove(s.path(e.ID, false))
		}
	}
	return err
}

// Share makes the store a part of its rack's, with all that it has. It comes
// before any other call but Pending and Ended. It reports whether the store
// remembers anything of an earlier time in a rack, which may be out of date.
func (s *Store) Share(self string, peers Peers) (returning bool, err error) {
	returning = s.rack != nil && len(s.rack.changes) > 0
	if s.rack == nil || s.rack.self != self {
		err = s.index.update(func(tx indexTx) error {
			_, err := tx.CreateBucketIfNotExists([]byte(goneBucket))
			return cmp.Or(err, tx.put(metaBucket, nodeKey, self))
		})
		if err == nil {
			err = s.loadCatalog()
		}
		if err != nil {
			return false, err
		}
	}
	var own News
	drafts := map[ID]bool{}
	for _, job := range s.rack.jobs {
		for _, d := range job.Drafts {
			drafts[d.ID] = true
		}
		if !job.Over() && job.Primary == "" {
			job.Primary, job.Revision = self, 1
			own.Jobs = append(own.Jobs, job)
		}
	}
	for id, e := range s.objects {
		if !e.Away && e.Copies[self]%2 == 0 && (e.listed() || !drafts[id]) {
			e.sealed, own.Objects = true, append(own.Objects, e.Object)
		}
	}
	if err = s.Merge(own); err == nil {
		s.rack.peers = peers
	}
	return returning, err
}

// sync hears the latest from the rack, if there is one.
func (s *Store) sync(also ...string) {
	if s.rack != nil {
		s.rack.peers.Sync(also...)
	}
}

// note records that an object or a job has changed.
func (c *catalog) note(id ID) {
	c.changes = append(c.changes, id)
	close(c.changed)
	c.changed = make(chan struct{})
}

// Changed returns a channel that is closed when a shared store next has news.
func (s *Store) Changed() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rack.changed
}

// Since returns what has changed in a shared store since a cursor, and the cursor
// of now. For a cursor that is not its own, that is all it knows.
func (s *Store) Since(from Cursor) (News, Cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, news, told := s.rack, News{Gone: map[ID]int64{}}, map[ID]bool{}
	var tell func(ID)
	tell = func(id ID) {
		if told[id] {
			return
		}
		if told[id] = true; c.gone[id] > 0 {
			news.Gone[id] = c.gone[id]
		}
		if e := s.objects[id]; e != nil && e.listed() {
			news.Objects = append(news.Objects, e.Object)
		}
		if job, ok := c.jobs[id]; ok {
			news.Jobs = append(news.Jobs, job)
			for _, in := range job.Inputs {
				tell(in.ID)
			}
		}
	}
	if from.Epoch != c.epoch {
		from.Changes = 0
	}
	for _, id := range c.changes[from.Changes:] {
		tell(id)
	}
	return news, Cursor{c.epoch, len(c.changes)}
}

// Lookup returns the object with an id, as far as the store has heard.
func (s *Store) Lookup(id ID) (Object, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.objects[id]; e != nil {
		return e.Object, true
	}
	return Object{}, false
}

// nobody is the peers of a member's store that is served with no rack.
type nobody struct{}

func (nobody) Sync(...string)                { /* there is no one to ask */ }
func (nobody) Secure(Offer, string) string   { return "" }
func (nobody) Unsettled(string) map[ID]int64 { return nil }
func (nobody) Hold(string, ID) func()        { return nil }

func (nobody) Mend(context.Context, string, Span) error { return ErrUnreachable }

func (nobody) Fetch(context.Context, string, Span) (io.ReadCloser, error) {
	return nil, ErrUnreachable
}
