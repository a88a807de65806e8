package pack

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/accelnode/accelnode/host/textfile"
)

// The limits on the files of a pack.
const (
	MaxTextBytes    = 4 << 20
	MaxLibraryBytes = 1 << 30
)

// A folder gives the files of a pack and no others, and hashes what it reads.
type folder struct {
	dir, abs string // as the user wrote it, and from the root
	root     *os.Root
	hash     hash.Hash
}

func openFolder(dir string) (*folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("kernel pack %q: %w; name the folder that holds its %s", dir, cause(err), Manifest)
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	return &folder{dir, abs, root, sha256.New()}, nil
}

// cause drops the system call and path from an error.
func cause(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}

// locate returns the path and size of a regular file in the pack.
func (f *folder) locate(name string) (path string, size int64, err error) {
	if !filepath.IsLocal(name) {
		return "", 0, fmt.Errorf("%q is not inside the pack; copy the file there, and name it from the pack's folder", name)
	}
	info, err := f.root.Stat(name)
	if err != nil {
		return "", 0, fmt.Errorf("%q: %w", name, cause(err))
	}
	if !info.Mode().IsRegular() {
		return "", 0, fmt.Errorf("%q is not a regular file", name)
	}
	return f.abs + "/" + name, info.Size(), nil // Join would resolve .. without regard for links
}

func (f *folder) read(name string, limit int64) (path string, data []byte, err error) {
	path, size, err := f.locate(name)
	if err != nil {
		return "", nil, err
	}
	if size > limit {
		return "", nil, fmt.Errorf("%q is longer than the limit of %d bytes", name, limit)
	}
	if data, err = f.root.ReadFile(name); err != nil {
		return "", nil, fmt.Errorf("%q: %w", name, cause(err))
	}
	return path, data, nil
}

// library returns the path of a shared library.
func (f *folder) library(name string) (string, error) {
	path, data, err := f.read(name, MaxLibraryBytes)
	f.record(data)
	return path, err
}

// text returns a file as UTF-8, with plain line ends.
func (f *folder) text(name string) (string, error) {
	_, data, err := f.read(name, MaxTextBytes)
	if err != nil {
		return "", err
	}
	text, err := textfile.Read(name, bytes.NewReader(data), MaxTextBytes)
	text = textfile.LF(text)
	f.record([]byte(text))
	return text, err
}

func (f *folder) record(data []byte) { fmt.Fprintf(f.hash, "%x", sha256.Sum256(data)) }

// source joins files so that compile errors still give each one's name and lines.
func (f *folder) source(names []string) (string, error) {
	var all strings.Builder
	for _, name := range names {
		text, err := f.text(name)
		if err != nil {
			return "", err
		}
		fmt.Fprintf(&all, "#line 1 %q\n%s\n\n", filepath.Join(f.dir, name), text)
	}
	return all.String(), nil
}

// name returns the name of the folder itself.
func (f *folder) name() string { return filepath.Base(f.abs) }

// scripts returns the paths of the scripts that the pack ships.
func (f *folder) scripts() (paths []string, err error) {
	names, err := fs.Glob(f.root.FS(), "[^.]*.[sS][tT][aA][rR]")
	for _, name := range names {
		if _, _, outside := f.locate(name); outside == nil {
			paths = append(paths, filepath.Join(f.dir, name))
		}
	}
	return paths, err
}
