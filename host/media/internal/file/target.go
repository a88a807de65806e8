package file

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// An ID is equal for two names of one file. For a file that does not exist
// yet, it is the folder and the name within it.
type ID struct {
	device, inode uint64
	name          string
	kind          uint32
}

func idOf(st *unix.Stat_t) ID {
	if k := kind(st); k == unix.S_IFCHR || k == unix.S_IFBLK {
		return ID{device: st.Rdev, kind: k}
	}
	return ID{device: st.Dev, inode: st.Ino, kind: kind(st)}
}

// Null reports whether the file is the null device.
func (id ID) Null() bool { return id == ID{device: unix.Mkdev(1, 3), kind: unix.S_IFCHR} }

// Duplex reports whether what is written to the file never affects what is read.
func (id ID) Duplex() bool { return id.kind == unix.S_IFCHR || id.kind == unix.S_IFSOCK }

// Regular reports whether the file is, or will be, a regular file.
func (id ID) Regular() bool { return id.kind == unix.S_IFREG }

// A Target is where a path leads.
type Target struct {
	ID   ID
	path string       // with no symlink in it
	fd   int          // the inherited descriptor that the path names, or -1
	old  *unix.Stat_t // nil if nothing is there
}

// Resolve finds where an output goes. "-" is standard output.
func Resolve(path string) (t Target, err error) {
	t.old = new(unix.Stat_t)
	if t.fd = descriptor(path, os.Stdout); t.fd >= 0 {
		err = unix.Fstat(t.fd, t.old)
		t.ID = idOf(t.old)
		return t, err
	}
	// The kernel's own walk comes first, so that its rules on who may follow
	// which symlink hold.
	missing := unix.Stat(path, t.old)
	if missing != nil && !errors.Is(missing, unix.ENOENT) {
		return t, missing
	}
	if t.path, t.ID = path, idOf(t.old); missing == nil && !t.ID.Regular() {
		return t, nil
	}
	if t.path, err = follow(path); err != nil || missing == nil {
		return t, err
	}
	err = unix.Stat(filepath.Dir(t.path), t.old)
	t.ID, t.old = ID{t.old.Dev, t.old.Ino, filepath.Base(t.path), unix.S_IFREG}, nil
	return t, err
}

func ownDescriptors() string { return "/proc/" + strconv.Itoa(os.Getpid()) + "/fd/" }

// follow resolves every symlink in a path whose last element need not exist.
// It stops at this process's descriptors.
func follow(path string) (string, error) {
	const maxLinks = 40 // as in Linux
	for range maxLinks {
		dir, base := filepath.Split(path)
		resolved, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", fmt.Errorf("folder %s: %w", dir, cause(err))
		}
		if base == "" {
			return "", unix.ENOENT
		}
		resolved += "/"
		link, err := os.Readlink(resolved + base)
		if err != nil || resolved == ownDescriptors() {
			return resolved + base, nil //nolint:nilerr // Readlink fails on all but symlinks, which ends the walk
		}
		if path = link; !filepath.IsAbs(link) {
			path = resolved + link
		}
	}
	return "", unix.ELOOP
}

// descriptor returns the descriptor that a path such as "-" or /dev/stdout
// names, or -1.
func descriptor(path string, standard *os.File) int {
	fd := -1
	if path == "-" {
		// Unlike File.Fd, Control leaves the descriptor's flags alone.
		if raw, err := standard.SyscallConn(); err == nil {
			_ = raw.Control(func(n uintptr) { fd = int(n) })
		}
	} else if path, err := follow(path); err == nil {
		dir, base := filepath.Split(path)
		if n, err := strconv.Atoi(base); err == nil && dir == ownDescriptors() {
			fd = n
		}
	}
	return fd
}

// PipeID identifies an input that exists and can be read only once.
func PipeID(path string) (ID, bool) {
	if fd := descriptor(path, os.Stdin); fd >= 0 {
		path = procPath(fd)
	}
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	return idOf(&st), err == nil && kind(&st) != unix.S_IFREG && kind(&st) != unix.S_IFDIR
}
