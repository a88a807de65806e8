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
	changes []ID // the latest of objects and jobs, in order
	earlier int  // how many came before those
	changed chan struct{}

	jobs map[ID]Job
	pins map[ID]int // how many unfinished jobs have an object as an input or a draft
	// displaced has the objects that have lost a name to another.
	displaced map[ID]bool
}

const (
	goneBucket = "gone"
	nodeKey    = "node"
	// keptChanges is how many more changes a catalog remembers than it has objects.
	// A node that is further behind is told everything.
	keptChanges = 1024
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
		peers: nobody{}, epoch: newID(), earlier: 1, changed: make(chan struct{}),
		jobs: map[ID]Job{}, pins: map[ID]int{}, displaced: map[ID]bool{},
	}
	err := s.index.view(func(tx indexTx) error {
		if tx.bucket(goneBucket) == nil {
			return nil
		}
		return tx.get(metaBucket, nodeKey, &c.self)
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
	for id, e := range s.objects {
		if e.Displaced > 0 {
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
	if s.rack != nil {
		known, _, err := s.Since(Cursor{})
		if err != nil {
			return false, err
		}
		returning = len(s.objects)+len(known.Jobs)+len(known.Gone) > 0
	}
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

// note records that an object or a job has changed. The caller holds s.mu.
func (s *Store) note(id ID) {
	c := s.rack
	if kept := keptChanges + len(s.objects); len(c.changes) >= 2*kept {
		c.earlier, c.changes = c.earlier+len(c.changes)-kept, slices.Clone(c.changes[len(c.changes)-kept:])
	}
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
// of now. For a cursor that is not its own, or is very old, that is all it knows.
func (s *Store) Since(from Cursor) (News, Cursor, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, news := s.rack, News{Gone: map[ID]int64{}}
	now, changed := Cursor{c.epoch, c.earlier + len(c.changes)}, map[ID]bool{}
	err := s.index.view(func(tx indexTx) error {
		var ids []ID
		if from.Epoch == c.epoch && c.earlier <= from.Changes && from.Changes <= now.Changes {
			ids = c.changes[from.Changes-c.earlier:]
		} else {
			ids = slices.Concat(tx.keys(goneBucket), slices.Collect(maps.Keys(c.jobs)), slices.Collect(maps.Keys(s.objects)))
		}
		for _, id := range ids {
			changed[id] = true
			for _, in := range c.jobs[id].Inputs {
				changed[in.ID] = true
			}
		}
		for id := range changed {
			if rank, err := tx.gone(id); err != nil {
				return err
			} else if rank > 0 {
				news.Gone[id] = rank
			}
			if e := s.objects[id]; e != nil && e.listed() {
				news.Objects = append(news.Objects, e.Object)
			}
			if job, ok := c.jobs[id]; ok {
				news.Jobs = append(news.Jobs, job)
			}
		}
		return nil
	})
	return news, now, err
}

// gone returns the rank with which an object or a job has gone, or 0. There is no
// end to those, so only the index has them.
func (tx indexTx) gone(id ID) (rank int64, err error) {
	if tx.bucket(goneBucket).Get([]byte(id)) != nil {
		err = tx.get(goneBucket, string(id), &rank)
	}
	return rank, err
}

func (tx indexTx) keys(bucket string) (ids []ID) {
	keys := tx.bucket(bucket).Cursor()
	for id, _ := keys.First(); id != nil; id, _ = keys.Next() {
		ids = append(ids, ID(id))
	}
	return ids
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
