package image

import (
	"bytes"
	"fmt"
	"io/fs"
	"strings"

	"github.com/accelnode/accelnode/host/textfile"
)

// The most that is read of a file.
const (
	maxText = 4 << 20
	maxBits = 64 << 20
)

// A File is a source file, with Unix line ends.
type File struct {
	Name string // without a folder
	Text []byte
}

func readFile(fsys fs.FS, name string, limit int64) ([]byte, error) {
	info, err := fs.Stat(fsys, name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > limit {
		return nil, fmt.Errorf("%s is not a plain file of at most %d MiB", name, limit>>20)
	}
	return fs.ReadFile(fsys, name)
}

// readText reads a file so that the editor that saved it makes no difference.
func readText(fsys fs.FS, name string) ([]byte, error) {
	data, err := readFile(fsys, name, maxText)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Read(name, bytes.NewReader(data), maxText)
	return []byte(textfile.LF(text)), err
}

// ReadTOML fills v from a file, and refuses keys that v lacks.
func ReadTOML[T any](fsys fs.FS, name string, v *T) error {
	text, err := readText(fsys, name)
	if err != nil {
		return err
	}
	return textfile.TOML(name, string(text), v)
}

// isWord reports whether s has 1 to n letters, digits, underscores and
// characters of more, and begins with none of the last. Such a word is safe in
// a file name, on a command line and in the scripts of the tools.
func isWord(s string, n int, more string) bool {
	for i, r := range s {
		plain := r == '_' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z'
		if !plain && (i == 0 || !strings.ContainsRune(more, r)) {
			return false
		}
	}
	return s != "" && len(s) <= n
}
