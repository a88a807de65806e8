package pack

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"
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
	maxAllText      = 64 << 20 // a file counts each time that it is named
)

// A folder gives the files of a pack and no others, and hashes what it reads.
type folder struct {
	dir, abs string // as the user wrote it, and from the root
	root     *os.Root
	hash     hash.Hash
	texts    int // the bytes of text that it has given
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
	return &folder{dir: dir, abs: abs, root: root, hash: sha256.New()}, nil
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

// open returns a regular file of the pack that has at most limit bytes, and its path.
func (f *folder) open(name string, limit int64) (*os.File, string, error) {
	path, size, err := f.locate(name)
	if err != nil {
		return nil, "", err
	}
	if size > limit {
		return nil, "", fmt.Errorf("%q is longer than the limit of %d bytes", name, limit)
	}
	file, err := f.root.Open(name)
	if err != nil {
		return nil, "", fmt.Errorf("%q: %w", name, cause(err))
	}
	return file, path, nil
}

// library returns the path of a shared library.
func (f *folder) library(name string) (string, error) {
	file, path, err := f.open(name, MaxLibraryBytes)
	if err != nil {
		return "", err
	}
	defer file.Close()
	return path, f.record(file)
}

// text returns a file as UTF-8, with plain line ends.
func (f *folder) text(name string) (string, error) {
	file, _, err := f.open(name, MaxTextBytes)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if f.texts > maxAllText {
		return "", fmt.Errorf("the pack's sources together are longer than the limit of %d bytes", maxAllText)
	}
	text, err := textfile.Read(name, file, MaxTextBytes)
	f.texts, text = f.texts+len(text), textfile.LF(text)
	return text, cmp.Or(err, f.record(strings.NewReader(text)))
}

// record adds the contents of a file to the pack's hash.
func (f *folder) record(contents io.Reader) error {
	sum := sha256.New()
	_, err := io.Copy(sum, contents)
	fmt.Fprintf(f.hash, "%x", sum.Sum(nil))
	return err
}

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
