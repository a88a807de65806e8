package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

// ErrChanged reports an input that is no longer as it was when it was opened.
var ErrChanged = errors.New("the file changed during the run; run again once nothing writes to it")

// An Input is an open file, pipe or device. Exactly one of Disk and Pipe is set.
type Input struct {
	Disk *Disk
	Pipe *Pipe

	conn   conn
	path   string // empty if inherited
	opened unix.Stat_t
	dir    string // for a copy of bytes that are in no file
}

// FromBytes returns an Input for bytes that never change. Share copies them to an
// unlinked file in dir.
func FromBytes(data *io.SectionReader, dir string) *Input {
	return &Input{Disk: &Disk{fd: -1, Size: int(data.Size()), bytes: data}, conn: conn{fd: -1}, dir: dir}
}

// Open opens a path, or standard input for "-". It waits for a FIFO's writer.
func Open(ctx context.Context, path string) (in *Input, err error) {
	in = &Input{}
	if fd := descriptor(path, os.Stdin); fd >= 0 {
		in.conn, err = inherit(fd, unix.O_RDONLY)
	} else {
		in.path = path
		in.conn, err = dial(path, unix.O_RDONLY)
	}
	if err == nil {
		err = in.classify(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	return in, nil
}

func (in *Input) classify(ctx context.Context) error {
	if err := unix.Fstat(in.conn.fd, &in.opened); err != nil {
		return err
	}
	switch kind(&in.opened) {
	case unix.S_IFDIR:
		return unix.EISDIR
	case unix.S_IFREG:
		start, err := unix.Seek(in.conn.fd, 0, io.SeekCurrent)
		in.Disk = &Disk{fd: in.conn.fd, start: int(start), Size: int(max(in.opened.Size-start, 0))}
		return err
	}
	in.Pipe = newPipe(in.conn)
	if in.path == "" {
		return nil
	}
	return in.conn.wait(ctx, unix.POLLIN) // until it has had a writer, a FIFO reads as empty
}

// Peek returns the first n bytes, or all if there are fewer.
func (in *Input) Peek(ctx context.Context, n int) ([]byte, error) {
	if in.Pipe != nil {
		return in.Pipe.Peek(ctx, n)
	}
	return in.Disk.Bytes(0, n)
}

// Spool turns a Pipe into a Disk, by copying up to limit bytes of what is left
// of it to an unlinked file in dir.
func (in *Input) Spool(ctx context.Context, dir string, limit int) error {
	spool, err := scratch(dir)
	if err != nil {
		return err
	}
	n, err := in.Pipe.copyTo(ctx, spool, limit)
	err = errors.Join(err, in.conn.close())
	in.conn, in.Pipe, in.Disk = spool, nil, &Disk{fd: spool.fd, Size: n}
	return err
}

// scratch returns a private file with no name.
func scratch(dir string) (conn, error) {
	if dir == "" {
		dir = os.Getenv("TMPDIR")
	}
	if dir == "" {
		dir = "/var/tmp" // unlike /tmp, on disk everywhere
	}
	fd, name, err := temporary(dir, 0o600)
	if err != nil {
		return conn{fd: -1}, fmt.Errorf("make a scratch file in %s: %w (choose a folder with --scratch)", dir, err)
	}
	if name != "" {
		err = unix.Unlink(name)
	}
	return conn{fd: fd}, err
}

// Scratch returns a private file with no name, in dir if that is not empty.
func Scratch(dir string) (*os.File, error) {
	c, err := scratch(dir)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(c.fd), "a scratch file"), nil
}

// Share returns the file for a child process. The caller closes it.
func (in *Input) Share() (_ *os.File, err error) {
	if d := in.Disk; d != nil && d.bytes != nil && in.conn.fd < 0 {
		if err := d.Claim(d.Size); err != nil {
			return nil, err
		}
		if in.conn, err = scratch(in.dir); err != nil {
			return nil, err
		}
		if _, err := io.Copy(&Disk{fd: in.conn.fd}, io.NewSectionReader(d.bytes, 0, int64(d.Size))); err != nil {
			return nil, err
		}
	}
	return in.conn.dup()
}

// Is reports whether the input is the given file.
func (in *Input) Is(id ID) bool { return idOf(&in.opened) == id }

// Check returns ErrChanged if a regular file was written to or replaced.
func (in *Input) Check() error {
	was := &in.opened
	if kind(was) != unix.S_IFREG {
		return nil
	}
	var now, named unix.Stat_t
	if err := unix.Fstat(in.conn.fd, &now); err != nil {
		return err
	}
	inPlace := unix.Stat(in.path, &named) == nil
	// A writer can put the modification time back, but not the change time. That
	// also moves with the name, links, owner and mode, which are harmless.
	disguised := now.Ctim != was.Ctim && inPlace &&
		now.Nlink == was.Nlink && now.Mode == was.Mode && now.Uid == was.Uid && now.Gid == was.Gid
	if now.Size != was.Size || now.Mtim != was.Mtim || disguised || inPlace && !in.Is(idOf(&named)) {
		return ErrChanged
	}
	return nil
}

// Close releases the descriptor.
func (in *Input) Close() error {
	if d := in.Disk; d != nil {
		_ = d.Claim(-d.claimed) // which is never refused
	}
	return in.conn.close()
}
