package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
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
	data, err = io.ReadAll(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), err
}

// ReadTOML fills v from a file, and refuses keys that v lacks.
func ReadTOML[T any](fsys fs.FS, name string, v *T) error {
	text, err := readText(fsys, name)
	if err != nil {
		return err
	}
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(v)
	if e, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := e.Errors[0].Position()
		return fmt.Errorf("%s:%d: unknown key %q", name, line, strings.Join(e.Errors[0].Key(), "."))
	}
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		cause, _, _ := strings.Cut(strings.TrimPrefix(e.Error(), "toml: "), " into struct field")
		return fmt.Errorf("%s:%d: %s", name, line, strings.Replace(cause, "cannot decode TOML", "this key's value cannot be of the type", 1))
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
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
