// Package store keeps named objects across crashes: files as they were put, and
// the streams that jobs wrote. docs/store.md describes the format.
//
// An object is a sequence of bytes that is written once and cut into fragments
// of one size. Its bytes are synced before the index mentions them, and its
// record leaves the index before its file is removed, so a crash leaves at worst
// a file with no record. Every read checks the fragment's checksum.
//
// The store checks no rights; its caller does. A Store is safe for concurrent use.
package store

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

const (
	// FragmentSize is the bytes in each fragment of an object but its last.
	FragmentSize = 256 << 10
	// TransferSize is the bytes that Put and Send hold at a time.
	TransferSize = 16 * FragmentSize
	// overhead is what an object counts towards a quota, besides its bytes and recipe.
	overhead = 4 << 10
)

// The errors that callers can tell apart.
var (
	ErrNotFound = wire.Errorf(wire.ErrMissing, "there is no such object")
	ErrQuota    = wire.Errorf(wire.ErrBusy, "over quota")
	ErrFull     = errors.New("the store's disk is full")
	ErrDamaged  = errors.New("damaged")
)

// Config says where a store lies and what it allows.
type Config struct {
	// Dir holds the index and the objects in use, and ColdDir the compressed ones.
	Dir, ColdDir string
	// Scratch is the folder for unlinked files, which some formats need to be read.
	Scratch string
	// Meter, if set, returns what limits those of an owner's objects, as for media.Options.
	Meter func(owner string) func(bytes int) error
	// Quota, if set, returns the most bytes that an owner may keep, or 0 for no limit.
	Quota func(owner string) int64
	// KeepFree, if set, is the bytes that writes leave free on each disk, in place of a part of that.
	KeepFree int64
	// Remake, if set, computes damaged fragments again.
	Remake Remake
	// Log, if set, is told of repairs and of what could not be tidied.
	Log *slog.Logger

	disk func(dir string) (size, free int64, err error)
}

// An ID names an object's bytes for good, on any node.
type ID string

// An Object describes stored bytes.
type Object struct {
	ID    ID     `json:"id"`
	Owner string `json:"owner"`
	// Name is empty before the object is committed, and once it is removed or replaced.
	Name string `json:"name,omitempty"`
	Size int64  `json:"size"`
	// Format is the extension of the file that was put, such as ".y4m".
	Format string `json:"format,omitempty"`
	// Layout is set for the output of a job, whose bytes are its frames in order.
	Layout *stream.Layout `json:"layout,omitempty"`
	// Origin is where its first frame lies in the job's full result.
	Origin int `json:"origin,omitempty"`
	// RecipeSize is the bytes of its recipe, if it has one.
	RecipeSize int64 `json:"recipe_size,omitempty"`
	// Cold objects are compressed, to ColdSize bytes.
	Cold     bool  `json:"cold,omitempty"`
	ColdSize int64 `json:"cold_size,omitempty"`
	// Copies counts, for each node of a rack, the times that it took or gave up a
	// copy. It is replaced, never changed. Away says that this store has none.
	Copies map[string]int `json:"copies,omitempty"`
	Away   bool           `json:"away,omitempty"`
	// Displaced counts the times that it lost its name to an object that was written at the same time.
	Displaced int `json:"displaced,omitempty"`

	Created time.Time `json:"created"`
	// Used is when it was last opened, to within a minute.
	Used time.Time `json:"used"`
}

func (o *Object) charge() int64 { return o.Size + o.RecipeSize + overhead }

// An entry is an object while the store is open. It lasts while it has a name or a holder.
type entry struct {
	// These are guarded by Store.mu. Cold and Away change only with place locked too.
	Object
	holders  int
	charged  int64
	recorded bool // the index may have a record of it
	drafting bool // a draft writes it
	sealed   bool // its file is whole and durable, though it is not committed

	place   sync.RWMutex  // held for reading while its file is in use
	mending chan struct{} // holds a token during a repair or a copy
}

// A Store is an open folder of objects.
type Store struct {
	config Config
	index  *index
	rack   *catalog // nil unless it has been in a rack

	collecting chan struct{} // holds a token during a collection

	mu      sync.Mutex
	objects map[ID]*entry
	names   map[Name]*entry
	usage   map[string]int64
	pending []*Work // the unfinished jobs that Open found
}

// A Name is an owner's name for an object.
type Name struct {
	Owner string `json:"owner"`
	Name  string `json:"name"`
}

// Open opens a store, or makes one, and clears away what a crash left. Only one
// process can have it open.
func Open(c Config) (*Store, error) {
	s := &Store{config: c, collecting: make(chan struct{}, 1), objects: map[ID]*entry{}, names: map[Name]*entry{}, usage: map[string]int64{}}
	s.config.Log = cmp.Or(c.Log, slog.New(slog.DiscardHandler))
	if c.disk == nil {
		s.config.disk = diskOf
	}
	var err error
	if s.index, err = openIndex(c.Dir, s.folder(false)); err == nil {
		if err = s.load(); err != nil {
			_ = s.Close() // the first error is the one to tell
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the store in %s: %w", c.Dir, err)
	}
	s.sweep()
	return s, nil
}

func (s *Store) load() error {
	objects, err := all[Object](s.index, objectsBucket)
	if err != nil {
		return err
	}
	for _, o := range objects {
		e := s.add(o)
		if e.recorded = true; o.Name != "" {
			s.names[Name{o.Owner, o.Name}] = e
		}
	}
	if err := s.loadCatalog(); err != nil {
		return err
	}
	for _, o := range objects {
		if o.Size < 0 || filepath.Base(string(o.ID)) != string(o.ID) || o.Away && s.rack == nil {
			return fmt.Errorf("the index is %w: object %.40q has an impossible size, id or place", ErrDamaged, o.ID)
		}
	}
	return s.loadJobs()
}

// Close follows the closing of every Reader, Draft and Work.
func (s *Store) Close() error { return s.index.db.Close() }

// folder returns where objects lie. Several stores can share one cold folder.
func (s *Store) folder(cold bool) string {
	if cold {
		return filepath.Join(s.config.ColdDir, s.index.id)
	}
	return filepath.Join(s.config.Dir, "objects")
}

func (s *Store) path(id ID, cold bool) string { return filepath.Join(s.folder(cold), string(id)) }

func newID() ID { return ID(rand.Text()) }

func (s *Store) add(o Object) *entry {
	e := &entry{Object: o, charged: o.charge(), mending: make(chan struct{}, 1)}
	s.objects[o.ID] = e
	s.usage[o.Owner] += e.charged
	return e
}

// named returns the object that has a name. The caller holds s.mu.
func (s *Store) named(owner, name string) (*entry, error) {
	if e := s.names[Name{owner, name}]; e != nil {
		return e, nil
	}
	return nil, cmp.Or(wire.CheckName(name), fmt.Errorf("store:%s: %w; accelnode store ls lists them", name, ErrNotFound))
}

// Find returns an owner's object of a name.
func (s *Store) Find(owner, name string) (Object, error) {
	s.sync()
	s.mu.Lock()
	defer s.mu.Unlock()
	e, err := s.named(owner, name)
	if err != nil {
		return Object{}, err
	}
	return e.Object, nil
}

// List returns the named objects of an owner, or of wire.Any, in order of name.
func (s *Store) List(owner string) (list []Object) {
	s.sync()
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, e := range s.names {
		if owner == key.Owner || owner == wire.Any {
			list = append(list, e.Object)
		}
	}
	slices.SortFunc(list, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return list
}

// Remove takes an object's name away for good. Its bytes go once nothing reads them.
func (s *Store) Remove(owner, name string) error {
	if s.rack != nil {
		return s.removeShared(owner, name)
	}
	s.mu.Lock()
	e, err := s.named(owner, name)
	if err == nil {
		err = s.change(e, func(o *Object) { o.Name = "" })
	}
	if err != nil {
		s.mu.Unlock()
		return err
	}
	delete(s.names, Name{owner, name})
	e.holders++
	s.mu.Unlock()
	s.release(e)
	return nil
}

// change alters an object's record, durably or not at all. The caller holds s.mu.
func (s *Store) change(e *entry, edit func(*Object)) error {
	o := e.Object
	edit(&o)
	err := s.index.update(func(tx indexTx) error { return tx.put(objectsBucket, string(o.ID), o) })
	if err == nil {
		edit(&e.Object)
	}
	return err
}

// hold keeps an object from being dropped, until release.
func (s *Store) hold(id ID) (*entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.objects[id]
	if e == nil {
		return nil, fmt.Errorf("%w any more: it was removed or replaced", ErrNotFound)
	}
	e.holders++
	return e, nil
}

func (s *Store) release(e *entry) {
	s.mu.Lock()
	e.holders--
	s.mu.Unlock()
	s.drop(e)
}

// drop deletes an object if it has no name and no holder, and reports whether it did.
func (s *Store) drop(e *entry) bool {
	s.mu.Lock()
	if e.holders > 0 || e.Name != "" || s.objects[e.ID] != e || s.rack != nil && s.rack.pins[e.ID] > 0 {
		s.mu.Unlock()
		return false
	}
	var err error
	if e.recorded {
		err = s.index.update(func(tx indexTx) error { return tx.forget(e.ID) })
	}
	if err == nil {
		delete(s.objects, e.ID)
		if s.rack != nil {
			delete(s.rack.displaced, e.ID)
		}
		s.usage[e.Owner] -= e.charged
	}
	// A new copy may take the path at once. Freeing the space is slow, so that waits for the lock to go.
	file, _ := os.Open(s.path(e.ID, e.Cold))
	if err == nil {
		err = os.Remove(s.path(e.ID, e.Cold))
	}
	s.mu.Unlock()
	_ = file.Close() // if there is one
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		s.config.Log.Warn("an object with no name is left for the next collection", "id", e.ID, "error", err)
		return false
	}
	return true
}

// lock takes a token, unless ctx ends first.
func lock(ctx context.Context, token chan struct{}) error {
	select {
	case token <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
