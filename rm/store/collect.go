package store

import (
	"context"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/accelnode/accelnode/host/wire"
)

// Collect frees what has no name and is not in use. Then it moves the objects of
// an owner, or of wire.Any, to cold storage if they were last used before a time.
// With verify, it first reads all their fragments. It deletes nothing that has a name.
func (s *Store) Collect(ctx context.Context, owner string, coldBefore time.Time, verify bool) (done wire.Collected, err error) {
	if err := lock(ctx, s.collecting); err != nil {
		return done, err
	}
	defer func() { <-s.collecting }()
	done.Freed = s.sweep()
	for _, o := range s.List(owner) {
		r, err := s.peek(o.ID)
		if err != nil {
			continue // it has just been removed
		}
		if !r.Away {
			err = r.tend(ctx, coldBefore, verify, &done)
		}
		if r.Close(); ctx.Err() != nil {
			return done, context.Cause(ctx)
		}
		if done.Repaired += r.repaired.Load(); err != nil && owner == wire.Any {
			done.Failures = append(done.Failures, o.Owner+"'s "+err.Error())
		} else if err != nil {
			done.Failures = append(done.Failures, err.Error())
		}
	}
	return done, nil
}

func (r *Reader) tend(ctx context.Context, coldBefore time.Time, verify bool, done *wire.Collected) error {
	if verify {
		if err := r.Send(ctx, io.Discard); err != nil {
			return err
		}
		done.Verified++
	}
	if r.Cold || !r.Used.Before(coldBefore) {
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
