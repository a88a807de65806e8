package store

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/zeebo/xxh3"
)

// pullBatch is how many fragments of a copy are made durable at a time.
const pullBatch = 1 << 10

// A Span is some fragments of an object.
type Span struct {
	ID    ID    `json:"id"`
	First int64 `json:"first"`
	Count int64 `json:"count"`
}

// fragmentHeader is the bytes before a fragment that is served: its checksum and its length.
const fragmentHeader = 8 + 4

// Serve writes fragments of the store's own copy of an object, or of what it has
// saved of a draft. It stops before one that is damaged.
func (s *Store) Serve(span Span, w io.Writer) error {
	return s.eachFragment(span, func(r *Reader, i int64, buf []byte) error {
		data := buf[fragmentHeader:][:r.length(i)]
		if err := r.load(i, data); err != nil {
			return err
		}
		binary.BigEndian.PutUint64(buf, xxh3.Hash(data))
		binary.BigEndian.PutUint32(buf[8:], uint32(len(data)))
		_, err := w.Write(buf[:fragmentHeader+len(data)])
		return err
	})
}

// Mend checks fragments of the store's own copy of an object, and repairs them if need be.
func (s *Store) Mend(ctx context.Context, span Span) error {
	return s.eachFragment(span, func(r *Reader, i int64, buf []byte) error {
		_, err := r.fragment(ctx, i, buf)
		return err
	})
}

func (s *Store) eachFragment(span Span, do func(r *Reader, i int64, buf []byte) error) error {
	r, err := s.peek(span.ID)
	if err != nil {
		return err
	}
	defer r.Close()
	if r.Away {
		return errAway
	} else if span.First < 0 || span.First >= max(r.fragments(), 1) {
		return fmt.Errorf("it has only %d fragments", r.fragments())
	}
	buf, _ := buffers.Get().(*[maxCompressed]byte)
	defer buffers.Put(buf)
	for i := span.First; i < r.fragments() && i-span.First < span.Count && err == nil; i++ {
		err = do(r, i, buf[:])
	}
	return err
}

// Hold keeps an object's bytes for a reader on another node, until release is called.
func (s *Store) Hold(id ID) (release func(), err error) {
	e, err := s.hold(id)
	if err != nil {
		return nil, err
	}
	s.touch(e)
	return func() { s.release(e) }, nil
}

// Held returns the objects of which a shared store has a copy that the rack needs.
func (s *Store) Held() (held []Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, e := range s.objects {
		if e.listed() && !e.Away && (e.Name != "" || s.rack.pins[id] > 0) {
			held = append(held, e.Object)
		}
	}
	return held
}

// Take accepts an offer. Once it returns nil, the copies survive a loss of power.
// They count towards no quota, as they are counted already.
func (s *Store) Take(ctx context.Context, offer Offer) error {
	for _, o := range offer.Objects {
		e := s.reserve(o)
		defer s.release(e)
		if err := s.copy(ctx, e, o, true, offer.Recipes[o.ID]); err != nil {
			return fmt.Errorf("store:%s: %w", o.Name, explainFull(err))
		}
	}
	return s.Merge(offer.News)
}

// reserve holds the entry of an object, which it makes empty if there is none.
func (s *Store) reserve(o Object) *entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.objects[o.ID]
	if e == nil {
		e = s.add(Object{ID: o.ID, Owner: o.Owner, Format: o.Format, RecipeSize: o.RecipeSize})
	}
	e.holders++
	return e
}

// copy brings an entry's file up to what the holders of o have. Unless that is
// whole, it is a draft, and grows from one copy to the next.
func (s *Store) copy(ctx context.Context, e *entry, o Object, whole bool, recipe json.RawMessage) (err error) {
	if err := lock(ctx, e.mending); err != nil {
		return err
	}
	defer func() { <-e.mending }()
	s.mu.Lock()
	had, sealed, drafting := e.Object, e.sealed, e.drafting
	s.mu.Unlock()
	first := min(had.Size, o.Size) / FragmentSize
	switch {
	case sealed || had.listed() && (!had.Away || !whole):
		return nil
	case drafting:
		return errors.New("a job is still writing it here")
	case !whole && had.Size >= o.Size:
		return nil
	case had.Away:
		first = 0
		defer func() {
			if err != nil {
				_ = os.Remove(s.path(o.ID, false)) // or else the next start does
			}
		}()
	}
	if err := s.pull(ctx, e, o, first); err != nil || !whole {
		return err
	}
	e.place.Lock()
	defer e.place.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.current(e); err != nil {
		return err
	}
	if recipe != nil {
		if err := s.index.update(func(tx indexTx) error { return tx.put(recipesBucket, string(o.ID), recipe) }); err != nil {
			return err
		}
	}
	if e.sealed = !e.listed(); e.sealed {
		return nil
	}
	return s.setAway(e, false)
}

// pull copies the fragments of an object from number first on, durably.
func (s *Store) pull(ctx context.Context, e *entry, o Object, first int64) error {
	if err := s.leaveFree(false, o.Size-first*FragmentSize, 0); err != nil {
		return err
	}
	file, err := s.openFile(e)
	if err != nil {
		return err
	}
	defer file.Close()
	from := &Reader{Object: o, store: s, entry: e}
	defer from.closeFile()
	var batch []fragment
	for buf, i := make([]byte, min(writeBack*FragmentSize, o.Size-first*FragmentSize)), first; ; {
		data := buf[:min(int64(len(buf)), o.Size-i*FragmentSize)]
		saved := o
		if saved.Size = i*FragmentSize + int64(len(data)); len(data) > 0 {
			if err := from.borrow(ctx, i, data); err != nil {
				return err
			}
		}
		for part := range slices.Chunk(data, FragmentSize) {
			if _, err := file.WriteAt(part, i*FragmentSize); err != nil {
				return err
			}
			startWriteBack(file, i, part)
			batch, i = append(batch, fragment{sum: xxh3.Hash(part)}), i+1
		}
		if saved.Size < o.Size && len(batch) < pullBatch {
			continue
		}
		if err := syncNew(file); err != nil {
			return err
		}
		if err := s.recordCopy(e, saved, i-int64(len(batch)), batch); err != nil || saved.Size == o.Size {
			return err
		}
		batch = batch[:0]
	}
}

// recordCopy records some fragments that were copied, and for a draft, how far it has come.
func (s *Store) recordCopy(e *entry, saved Object, first int64, batch []fragment) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.current(e); err != nil {
		return err
	}
	o := e.Object
	if e.recorded = true; !o.listed() {
		o.Size, o.Layout, o.Origin, o.Used = saved.Size, saved.Layout, saved.Origin, saved.Used
	}
	err := s.index.update(func(tx indexTx) error {
		return cmp.Or(tx.put(objectsBucket, string(o.ID), o), tx.putFragments(o.ID, first, batch))
	})
	if err == nil {
		s.describe(e, o)
	}
	return err
}

// openFile opens the hot file of an entry for writing, unless that is another's by now.
func (s *Store) openFile(e *entry) (*os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.current(e); err != nil {
		return nil, err
	}
	return os.OpenFile(s.path(e.ID, false), os.O_WRONLY|os.O_CREATE, 0o600)
}

// setAway records whether the store has an object's bytes. The caller holds e.place and s.mu.
func (s *Store) setAway(e *entry, away bool) error {
	err := s.change(e, func(o *Object) {
		o.Away, o.Cold, o.ColdSize = away, false, 0
		o.claim(s.rack.self, !away)
	})
	if err == nil {
		e.sealed = false
		s.note(e.ID)
	}
	return err
}

// Shed gives up the store's copy of an object. The caller has made sure of others.
func (s *Store) Shed(ctx context.Context, id ID) error {
	e, err := s.hold(id)
	if err != nil {
		return err
	}
	defer s.release(e)
	for _, token := range []chan struct{}{s.collecting, e.mending} {
		if err := lock(ctx, token); err != nil {
			return err
		}
		defer func() { <-token }()
	}
	e.place.Lock()
	defer e.place.Unlock()
	path := s.path(id, e.Cold)
	s.mu.Lock()
	err = s.setAway(e, true)
	s.mu.Unlock()
	if err != nil {
		return err
	}
	return os.Remove(path)
}
