package client

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/accelnode/accelnode/host/wire"
)

// PutFolder stores a folder, such as a kernel pack, with its files, symlinks and modes.
func (c *Client) PutFolder(ctx context.Context, o wire.Object, dir string) (wire.Stored, error) {
	r, w := io.Pipe()
	defer r.Close()
	go func() {
		archive := tar.NewWriter(w)
		if err := archive.AddFS(os.DirFS(dir)); err != nil {
			w.CloseWithError(fmt.Errorf("%s: %w", dir, err))
			return
		}
		w.CloseWithError(archive.Close())
	}()
	return c.Put(ctx, o, wire.Folder, 0, r)
}

// GetFolder writes a stored folder to a new one, which appears whole or not at all.
func (c *Client) GetFolder(ctx context.Context, o wire.Object, dir string) error {
	if _, err := os.Lstat(dir); err == nil {
		return wire.Errorf(wire.ErrUsage, "%s exists already; %v is a folder, so name a new one", dir, o)
	}
	parent, err := os.MkdirTemp(filepath.Dir(filepath.Clean(dir)), ".accelnode-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(parent) }() // what matters has been moved out, or has failed
	draft := filepath.Join(parent, "folder")
	r, w := io.Pipe()
	unpacked := make(chan error)
	go func() {
		err := unpack(r, draft)
		r.CloseWithError(err)
		unpacked <- err
	}()
	_, err = c.Get(ctx, o, w)
	w.CloseWithError(err)
	if failed := <-unpacked; err != nil {
		return err
	} else if failed != nil {
		return fmt.Errorf("%v: %w", o, failed)
	}
	return os.Rename(draft, dir)
}

// unpack makes a folder from a tar archive, and touches nothing outside it.
func unpack(r io.Reader, dir string) error {
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for archive := tar.NewReader(r); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r)
			return err
		}
		if err == nil {
			err = unpackEntry(root, h, archive)
		}
		if err != nil {
			return err
		}
	}
}

func unpackEntry(root *os.Root, h *tar.Header, data io.Reader) error {
	mode := fs.FileMode(h.Mode).Perm()
	switch h.Typeflag {
	case tar.TypeDir:
		return root.Mkdir(h.Name, mode|0o700)
	case tar.TypeSymlink:
		return root.Symlink(h.Linkname, h.Name)
	case tar.TypeReg:
		f, err := root.OpenFile(h.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		_, err = io.Copy(f, data)
		return errors.Join(err, f.Close())
	}
	return fmt.Errorf("%q in it is neither a file, a folder nor a symlink", h.Name)
}
