package mem

import (
	"fmt"
	"sync"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"
)

// A Meter is asked before files in the scratch folder grow by some bytes, and may
// refuse. A negative number gives bytes back, and is never refused.
type Meter = func(bytes int) error

// charge asks a meter, if there is one.
func charge(m Meter, bytes int) error {
	if m == nil {
		return nil
	}
	return m(bytes)
}

// A Disk is a scratch folder that users share. It is safe for concurrent use.
type Disk struct {
	dir string

	mu   sync.Mutex
	all  int
	held map[string]int // by user
}

// NewDisk takes a folder as for SpillDir.
func NewDisk(dir string) *Disk { return &Disk{dir: SpillDir(dir), held: map[string]int{}} }

// Meter holds all of a user's files to a quota. With none, it leaves as much of the
// disk free as the user holds and all users do. So one user gets a third of the free
// space, the next always gets some, and together they never take half.
func (d *Disk) Meter(user string, quota int) Meter {
	return func(bytes int) error {
		var disk unix.Statfs_t
		if quota == 0 && bytes > 0 {
			if err := unix.Statfs(d.dir, &disk); err != nil {
				return fmt.Errorf("%s: %w", d.dir, err)
			}
		}
		d.mu.Lock()
		defer d.mu.Unlock()
		held, limit := d.held[user], quota
		if quota == 0 {
			limit = fairLimit(held, d.all, int(disk.Bavail)*int(disk.Frsize))
		}
		if bytes > max(limit-held, 0) {
			return fmt.Errorf("user %s may hold %s of scratch files, which spill in the node's configuration can raise", user, humanize.IBytes(uint64(limit)))
		}
		d.held[user], d.all = held+bytes, d.all+bytes
		return nil
	}
}

// fairLimit returns what a user may hold, given what the user and all users hold now.
func fairLimit(held, all, free int) int { return max(held+(free-held-all)/3, 0) }
