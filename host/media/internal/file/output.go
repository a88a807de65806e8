package file

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// An Output is written in order by one goroutine at a time. A regular file
// stays out of sight through Flush and Stage, until Publish. Anything else is
// written in place.
type Output struct {
	target  Target
	conn    conn
	replace bool   // conn is a new file that will take the target's name
	staged  string // the name that it has meanwhile, if any
	waiting bool   // the target is a FIFO that has no reader yet
	spool   conn   // takes the writes instead of conn, if it is open

	written, sent int64 // bytes; see writeBack
}

// Create starts an output. It does not wait for a FIFO's reader.
func (t Target) Create() (o *Output, err error) {
	o = &Output{target: t, conn: conn{fd: -1}, spool: conn{fd: -1}}
	switch {
	case t.fd >= 0:
		o.conn, err = inherit(t.fd, unix.O_WRONLY)
	case !t.ID.Regular():
		err = o.connect()
	default:
		err = o.draft()
	}
	return o, err
}

func (o *Output) connect() (err error) {
	o.conn, err = dial(o.target.path, unix.O_WRONLY)
	if o.waiting = errors.Is(err, unix.ENXIO) && o.target.ID.kind == unix.S_IFIFO; o.waiting {
		return nil
	}
	return err
}

func (o *Output) awaitReader(ctx context.Context) error {
	for o.waiting {
		if err := o.connect(); !o.waiting {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(patience):
		}
	}
	return nil
}

func (o *Output) draft() (err error) {
	mode := uint32(0o666)
	if o.target.old != nil {
		// Renaming would get past a file's write protection.
		if err := unix.Access(o.target.path, unix.W_OK); err != nil {
			return err
		}
		var st unix.Statx_t
		if unix.Statx(unix.AT_FDCWD, o.target.path, 0, 0, &st) == nil && st.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 {
			return errors.New("a file that is a mount point cannot be replaced; mount its folder instead")
		}
		mode = 0o600
	}
	dir := filepath.Dir(o.target.path)
	o.replace = true
	if o.conn.fd, o.staged, err = temporary(dir, mode); err != nil {
		return fmt.Errorf("make a file in %s: %w", dir, err)
	}
	return nil
}

// temporary makes a file in dir. It has no name if the file system allows.
func temporary(dir string, mode uint32) (fd int, name string, err error) {
	fd, err = open(dir, unix.O_TMPFILE|unix.O_RDWR, mode)
	if errors.Is(err, unix.EOPNOTSUPP) {
		name = hiddenName(dir)
		fd, err = open(name, unix.O_CREAT|unix.O_EXCL|unix.O_RDWR, mode)
	}
	return fd, name, err
}

func hiddenName(dir string) string { return filepath.Join(dir, ".accelnode-"+rand.Text()) }

func (o *Output) sink() conn {
	if o.spool.fd >= 0 {
		return o.spool
	}
	return o.conn
}

// Write appends bufs, and uses up the list.
func (o *Output) Write(ctx context.Context, bufs ...[]byte) error {
	if o.spool.fd < 0 {
		if err := o.awaitReader(ctx); err != nil {
			return err
		}
	}
	var size int64
	for _, buf := range bufs {
		size += int64(len(buf))
	}
	o.reserve(size)
	o.written += size
	if err := o.sink().write(ctx, bufs); err != nil {
		return err
	}
	o.writeBack()
	return nil
}

// reserve allocates the blocks for a large write to a new file at once, which is
// quicker than page by page. A replacement goes without, since reserved blocks
// escape the guard that writeBack describes. It is only a hint.
func (o *Output) reserve(size int64) {
	if o.replace && o.target.old == nil && size >= 1<<20 {
		_ = unix.Fallocate(o.conn.fd, unix.FALLOC_FL_KEEP_SIZE, o.written, size)
	}
}

// writeBack starts sending a replacement to the disk, without waiting. ext4 and
// Btrfs do that anyway when one file is renamed over another, to guard against a
// crash, and it is cheaper spread over the run. It is only a hint.
func (o *Output) writeBack() {
	const step = 4 << 20
	if whole := o.written / step * step; o.replace && o.target.old != nil && whole > o.sent {
		_ = unix.SyncFileRange(o.conn.fd, o.sent, whole-o.sent, unix.SYNC_FILE_RANGE_WRITE)
		o.sent = whole
	}
}

// Seekable comes before any Write, and allows Patch and Share. A target that is
// written in place then gets nothing until Flush: an unlinked file in dir holds
// the data meanwhile.
func (o *Output) Seekable(dir string) (err error) {
	if !o.replace && !o.target.ID.Null() {
		o.spool, err = scratch(dir)
	}
	return err
}

// Patchable reports whether Patch is allowed without Seekable.
func (o *Output) Patchable() bool { return o.replace }

// Patch overwrites the first bytes that were written.
func (o *Output) Patch(head []byte) error {
	n, err := unix.Pwrite(o.sink().fd, head, 0)
	if err == nil && n < len(head) {
		return io.ErrShortWrite
	}
	return err
}

// Share returns the file for a child process to write. The caller closes it.
func (o *Output) Share() (*os.File, error) { return o.sink().dup() }

// Flush ends the writing, and closes a target that is written in place.
func (o *Output) Flush(ctx context.Context) error {
	if o.replace {
		return nil
	}
	err := o.awaitReader(ctx)
	if err == nil && o.spool.fd >= 0 {
		err = drain(ctx, o.conn, o.spool)
	}
	return errors.Join(err, o.spool.close(), o.conn.close())
}

// Stage follows Flush, and takes every step that is likely to fail. It leaves
// the file closed, under a hidden name.
func (o *Output) Stage() error {
	if !o.replace || o.conn.fd < 0 {
		return nil
	}
	if o.staged == "" {
		name := hiddenName(filepath.Dir(o.target.path))
		if err := unix.Linkat(unix.AT_FDCWD, procPath(o.conn.fd), unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW); err != nil {
			return err
		}
		o.staged = name
	}
	if o.target.old != nil {
		if err := keepPermissions(o.conn.fd, o.target); err != nil {
			return fmt.Errorf("keep its permissions: %w", err)
		}
	}
	return o.conn.close()
}

func keepPermissions(fd int, t Target) error {
	const aclName = "system.posix_acl_access"
	mode := t.old.Mode & 0o777
	if unix.Fchown(fd, -1, int(t.old.Gid)) != nil {
		mode &^= 0o070 &^ (mode << 3) // another group gets no more than everyone does
	}
	acl := make([]byte, 64<<10)
	if n, err := unix.Getxattr(t.path, aclName, acl); err != nil {
		_ = unix.Fremovexattr(fd, aclName) // there is one only if the folder passed it on
	} else if err := unix.Fsetxattr(fd, aclName, acl[:n], 0); err != nil {
		return err
	}
	var now unix.Stat_t
	err := unix.Fstat(fd, &now)
	if err == nil && now.Mode&0o777 != mode { // file systems with fixed modes refuse chmod
		err = unix.Fchmod(fd, mode)
	}
	_ = unix.Fchown(fd, int(t.old.Uid), -1) // only root may give a file away
	return err
}

// Publish follows Stage, and gives the file its name.
func (o *Output) Publish() error {
	if !o.replace {
		return nil
	}
	err := unix.Rename(o.staged, o.target.path)
	if err == nil {
		o.staged = ""
	}
	return err
}

// Discard drops all that is not published. It may be called at any time.
func (o *Output) Discard() {
	if o.waiting {
		_ = o.connect() // so that a reader that has come since sees the end
	}
	if o.staged != "" {
		_ = unix.Unlink(o.staged)
	}
	o.waiting, o.staged = false, ""
	_, _ = o.conn.close(), o.spool.close()
}
