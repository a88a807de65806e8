package store

import (
	"context"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"
)

// A Collection says what Collect is to do besides freeing what has no name.
type Collection struct {
	// Owner limits the rest to one owner's objects, if it is set.
	Owner string
	// ColdBefore moves the objects that were last used before then to cold storage.
	ColdBefore time.Time
	// Verify reads every fragment, and so repairs those that can be.
	Verify bool
}

// A Collected tells what Collect did.
type Collected struct {
	// Freed is the bytes that had no name.
	Freed int64
	// Moved objects went to cold storage, where their MovedBytes take ColdBytes.
	Moved                 int
	MovedBytes, ColdBytes int64
	// Verified objects are sound, after the repair of Repaired fragments.
	Verified int
	Repaired int64
	// Failures has an error for each object that could not be moved or is damaged.
	Failures []error
}

// Collect frees what has no name and is not in use, and tends the named objects.
// It never deletes one of those.
func (s *Store) Collect(ctx context.Context, c Collection) (done Collected, err error) {
	if err := lock(ctx, s.collecting); err != nil {
		return done, err
	}
	defer func() { <-s.collecting }()
	done.Freed = s.sweep()
	for _, o := range s.list(func(owner string) bool { return c.Owner == "" || owner == c.Owner }) {
		r, err := s.peek(o.ID)
		if err != nil {
			continue // it has just been removed
		}
		if err := r.tend(ctx, c, &done); err != nil {
			done.Failures = append(done.Failures, err)
		}
		done.Repaired += r.repaired.Load()
		if r.Close(); ctx.Err() != nil {
			break
		}
	}
	return done, context.Cause(ctx)
}

func (r *Reader) tend(ctx context.Context, c Collection, done *Collected) error {
	if c.Verify {
		if err := r.Send(ctx, io.Discard); err != nil {
			return err
		}
		done.Verified++
	}
	if r.Cold || !r.Used.Before(c.ColdBefore) {
		return nil
	}
	size, err := r.freeze(ctx)
	if err == nil {
		done.Moved, done.MovedBytes, done.ColdBytes = done.Moved+1, done.MovedBytes+r.Size, done.ColdBytes+size
	}
	return err
}

// sweep deletes the objects that have no name and no holder, and the files that
// belong to no object. It returns their bytes. No object is being moved meanwhile.
func (s *Store) sweep() (freed int64) {
	s.mu.Lock()
	entries := slices.Collect(maps.Values(s.objects))
	s.mu.Unlock()
	for _, e := range entries {
		if s.drop(e) {
			freed += e.Size
		}
	}
	isID := regexp.MustCompile(`^[A-Z2-7]{26,}$`)
	for _, cold := range []bool{false, true} {
		files, _ := os.ReadDir(s.folder(cold)) // the cold folder comes with its first object
		for _, file := range files {
			id := ID(file.Name())
			if !isID.MatchString(file.Name()) || s.needs(id, cold) {
				continue
			}
			if info, err := file.Info(); err == nil && os.Remove(s.path(id, cold)) == nil {
				freed += info.Size()
			}
		}
	}
	return freed
}

// needs reports whether a file in one of the folders is, or may be, an object's only copy.
func (s *Store) needs(id ID, cold bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	e := s.objects[id]
	if e == nil || e.Cold == cold {
		return e != nil
	}
	_, err := os.Stat(s.path(id, e.Cold))
	return err != nil
}
