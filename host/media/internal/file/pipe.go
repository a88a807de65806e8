package file

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// MaxPeek is the most that a Pipe looks ahead.
const MaxPeek = 64 << 10

// A Pipe is read once, in order, by one goroutine at a time. Small reads go
// through a buffer, and large ones straight to their destination.
type Pipe struct {
	conn  conn
	store []byte
	ahead []byte // the unread part of store
}

func newPipe(c conn) *Pipe { return &Pipe{conn: c, store: make([]byte, MaxPeek)} }

// fill reads more into the buffer, and reports whether there was more.
func (p *Pipe) fill(ctx context.Context) (bool, error) {
	kept := copy(p.store, p.ahead)
	n, err := p.conn.transfer(ctx, unix.POLLIN, unix.Readv, [][]byte{p.store[kept:]})
	p.ahead = p.store[:kept+n]
	return n > 0, err
}

// Peek returns the next n bytes, or fewer at the end, without consuming them.
// They are valid until the next call.
func (p *Pipe) Peek(ctx context.Context, n int) ([]byte, error) {
	for len(p.ahead) < n {
		if more, err := p.fill(ctx); !more {
			return p.ahead, err
		}
	}
	return p.ahead[:n], nil
}

// PeekLine is Peek, but does not wait for anything past a newline.
func (p *Pipe) PeekLine(ctx context.Context, n int) ([]byte, error) {
	for len(p.ahead) < n && bytes.IndexByte(p.ahead, '\n') < 0 {
		if more, err := p.fill(ctx); !more {
			return p.ahead, err
		}
	}
	return p.ahead[:min(n, len(p.ahead))], nil
}

// Skip consumes n bytes that were peeked at.
func (p *Pipe) Skip(n int) { p.ahead = p.ahead[n:] }

// Discard consumes n bytes, or fewer at the end.
func (p *Pipe) Discard(ctx context.Context, n int) error {
	for n > 0 {
		b, err := p.Peek(ctx, min(n, MaxPeek))
		if len(b) == 0 || err != nil {
			return err
		}
		p.Skip(len(b))
		n -= len(b)
	}
	return nil
}

// Read fills bufs, uses up the list, and returns the bytes read. They are fewer
// than asked only at the end or with an error.
func (p *Pipe) Read(ctx context.Context, bufs [][]byte) (int, error) {
	total := 0
	for bufs = advance(bufs, 0); len(bufs) > 0; {
		var n int
		var err error
		switch {
		case len(p.ahead) > 0:
			n = copy(bufs[0], p.ahead)
			p.Skip(n)
		case len(bufs[0])*len(bufs) < MaxPeek/4:
			if more, err := p.fill(ctx); !more {
				return total, err
			}
		default:
			if n, err = p.conn.transfer(ctx, unix.POLLIN, unix.Readv, bufs); n == 0 {
				return total, err
			}
		}
		bufs, total = advance(bufs, n), total+n
	}
	return total, nil
}

// copyTo copies up to limit bytes and returns how many there were.
func (p *Pipe) copyTo(ctx context.Context, dst conn, limit int) (total int, err error) {
	for more := true; more && total < limit && err == nil; {
		var chunk []byte
		if chunk, err = p.Peek(ctx, min(MaxPeek, limit-total)); err == nil {
			err = dst.write(ctx, [][]byte{chunk})
		}
		p.Skip(len(chunk))
		more, total = len(chunk) > 0, total+len(chunk)
	}
	return total, err
}

// childPipe returns a pipe whose end at index ours never blocks.
func childPipe(ours int) (conn, *os.File, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return conn{}, nil, err
	}
	c, child := conn{fd: ends[ours]}, os.NewFile(uintptr(ends[1-ours]), "pipe")
	enlarge(c.fd)
	if err := unix.SetNonblock(c.fd, true); err != nil {
		return conn{}, nil, errors.Join(err, c.close(), child.Close())
	}
	return c, child, nil
}

// FromChild returns a pipe to read, and the end that a child process writes to.
func FromChild() (*Input, *os.File, error) {
	c, child, err := childPipe(0)
	return &Input{Pipe: newPipe(c), conn: c}, child, err
}

// ToChild returns a pipe to write, and the end that a child process reads.
func ToChild() (*Output, *os.File, error) {
	c, child, err := childPipe(1)
	return &Output{conn: c, spool: conn{fd: -1}}, child, err
}

// drain copies a whole scratch file to dst.
func drain(ctx context.Context, dst, src conn) error {
	size, err := unix.Seek(src.fd, 0, io.SeekEnd)
	if err == nil {
		_, err = unix.Seek(src.fd, 0, io.SeekStart)
	}
	if err == nil {
		_, err = newPipe(src).copyTo(ctx, dst, int(size))
	}
	return err
}
