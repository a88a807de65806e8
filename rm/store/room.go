package store

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// allow reports whether an owner's quota, and the disk, have room for more bytes. The caller holds s.mu.
func (s *Store) allow(owner string, more int64) error {
	quota, held := s.quota(owner), s.usage[owner]
	switch {
	case more <= 0:
		return nil
	case quota == 0:
		return s.leaveFree(false, more, held+more)
	case more > quota-held:
		return fmt.Errorf("%w: %s may store %s, which this would pass; free some with accelnode store rm",
			ErrQuota, owner, humanize.IBytes(uint64(quota)))
	}
	return s.leaveFree(false, more, 0)
}

// leaveFree refuses more bytes in a folder whose disk would be left with too little.
// unlimited is what their owner then has, if no quota limits that.
func (s *Store) leaveFree(cold bool, more, unlimited int64) error {
	size, free, err := s.config.disk(s.folder(cold))
	if err != nil {
		return err
	}
	// An owner who has much stops sooner than one who has little, so one cannot shut out the rest.
	keep := min(size/20, 1<<30) + min(size/10, max(unlimited, 0))
	if s.config.KeepFree > 0 {
		keep = s.config.KeepFree
	}
	if more <= free-keep {
		return nil
	}
	return fmt.Errorf("%w: it has %s free, and this must leave %s; free some with accelnode store rm or gc, or lower keep_free in the node's configuration",
		ErrFull, humanize.IBytes(uint64(free)), humanize.IBytes(uint64(keep)))
}

// diskOf returns the size of a folder's disk, and what any user may still write there.
func diskOf(dir string) (size, free int64, err error) {
	var disk unix.Statfs_t
	if err := unix.Statfs(dir, &disk); err != nil {
		return 0, 0, fmt.Errorf("%s: %w", dir, err)
	}
	if disk.Blocks == 0 { // it does not say
		return 0, 1 << 62, nil
	}
	return int64(disk.Blocks) * disk.Frsize, int64(disk.Bavail) * disk.Frsize, nil
}

func (s *Store) quota(owner string) int64 {
	if s.config.Quota == nil {
		return 0
	}
	return s.config.Quota(owner)
}

// Usage returns the bytes that count towards an owner's quota, and that quota, or 0 for none.
func (s *Store) Usage(owner string) (used, quota int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.usage[owner], s.quota(owner)
}
