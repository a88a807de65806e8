// Package file moves bytes between views and Linux descriptors, and knows no
// format. Regular files are read by offset, pipes are read and written until a
// context ends, and outputs appear whole or not at all.
//
// No call leaves a goroutine behind, so memory is never touched after the call
// that was given it returns. Errors leave the file's name to the caller.
package file

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxVectors = 1024    // IOV_MAX
	pipeAtom   = 4096    // PIPE_BUF: what a pipe that polls as writable takes without blocking
	pipeSize   = 1 << 20 // the most that Linux gives an unprivileged process by default
	// patience is how long a blocked call waits before it looks at its context again.
	patience = 10 * time.Millisecond
)

// A conn is a descriptor that is read or written in order.
type conn struct {
	fd int
	// blocking is set if calls may block and other processes share the
	// descriptor's flags. Each call then waits for poll's word first.
	blocking bool
}

func procPath(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

func kind(st *unix.Stat_t) uint32 { return st.Mode & unix.S_IFMT }

func open(path string, flags int, mode uint32) (int, error) {
	for {
		fd, err := unix.Open(path, flags|unix.O_CLOEXEC|unix.O_NOCTTY, mode)
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// dial opens a path so that neither the opening nor later calls block.
func dial(path string, access int) (conn, error) {
	fd, err := open(path, access|unix.O_NONBLOCK, 0)
	if err == nil {
		enlarge(fd)
	}
	return conn{fd: fd}, err
}

// inherit returns a conn of its own for a descriptor that others may share.
// Opening a pipe afresh gives private flags, but only its owner may do that.
func inherit(fd, access int) (conn, error) {
	var st unix.Stat_t
	if err := unix.Fstat(fd, &st); err != nil {
		return conn{fd: -1}, err
	}
	if kind(&st) == unix.S_IFIFO {
		if c, err := dial(procPath(fd), access); err == nil {
			return c, nil
		}
		enlarge(fd)
	}
	own, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	_, seekErr := unix.Seek(fd, 0, unix.SEEK_CUR)
	return conn{own, seekErr != nil}, err
}

// enlarge grows a pipe's buffer where that is allowed. Any size is correct.
func enlarge(fd int) {
	if size, err := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0); err == nil && size < pipeSize {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeSize)
	}
}

// wait returns once the descriptor is ready for event, or ctx ends.
func (c conn) wait(ctx context.Context, event int16) error {
	for ctx.Err() == nil {
		n, err := unix.Poll([]unix.PollFd{{Fd: int32(c.fd), Events: event}}, int(patience.Milliseconds()))
		if n > 0 || err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
	}
	return ctx.Err()
}

// transfer repeats a read or write until it moves something or fails.
func (c conn) transfer(ctx context.Context, event int16, call func(int, [][]byte) (int, error), bufs [][]byte) (int, error) {
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	for wait := c.blocking; ; wait = true {
		if wait {
			if err := c.wait(ctx, event); err != nil {
				return 0, err
			}
		}
		n, err := call(c.fd, bufs[:min(len(bufs), maxVectors)])
		if !errors.Is(err, unix.EAGAIN) && !errors.Is(err, unix.EINTR) {
			return max(n, 0), err
		}
	}
}

// write writes all of bufs, and uses up the list.
func (c conn) write(ctx context.Context, bufs [][]byte) error {
	call := unix.Writev
	if c.blocking {
		call = writeReady
	}
	for bufs = advance(bufs, 0); len(bufs) > 0; {
		n, err := c.transfer(ctx, unix.POLLOUT, call, bufs)
		if err != nil {
			return err
		}
		bufs = advance(bufs, n)
	}
	return nil
}

// writeReady writes as much as a descriptor that polls as writable takes without blocking.
func writeReady(fd int, bufs [][]byte) (int, error) {
	n, err := unix.Pwritev2(fd, bufs, -1, unix.RWF_NOWAIT)
	if errors.Is(err, errors.ErrUnsupported) { // terminals, FIFOs, and pipes on older kernels
		return unix.Write(fd, bufs[0][:min(len(bufs[0]), pipeAtom)])
	}
	return n, err
}

func (c *conn) close() error {
	fd := c.fd
	if fd < 0 {
		return nil
	}
	c.fd = -1
	return unix.Close(fd)
}

// advance drops the first n bytes of bufs.
func advance(bufs [][]byte, n int) [][]byte {
	for len(bufs) > 0 && n >= len(bufs[0]) {
		n -= len(bufs[0])
		bufs = bufs[1:]
	}
	if len(bufs) > 0 {
		bufs[0] = bufs[0][n:]
	}
	return bufs
}

// dup returns a descriptor for a child process. The caller closes it.
func (c conn) dup() (*os.File, error) {
	fd, err := unix.FcntlInt(uintptr(c.fd), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "file"), nil
}

// cause strips the step and name that package os adds to an error.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
