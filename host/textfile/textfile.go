// Package textfile reads the files that people write, so that the editor that
// saved one makes no difference. It keeps no state.
package textfile

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxTOML is the longest TOML file. The decoder's time grows with the square of a table's keys.
const MaxTOML = 256 << 10

// Read returns the text of UTF-8, or of UTF-16 that has a byte-order mark. It
// refuses more than limit bytes of text. The name is for errors.
func Read(name string, r io.Reader, limit int) (string, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), int64(limit)+1))
	if err != nil {
		return "", err
	}
	if len(text) > limit {
		return "", tooLong(name, limit)
	}
	return string(text), nil
}

func tooLong(name string, limit int) error {
	return fmt.Errorf("%s is longer than the limit of %d bytes", name, limit)
}

// LF ends each line of text with a line feed alone.
func LF(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

// TOML fills v from text, and refuses keys that it lacks. An error starts with the name and the line.
func TOML[T any](name, text string, v *T) error {
	if len(text) > MaxTOML {
		return tooLong(name, MaxTOML)
	}
	text = LF(text)
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(v)
	if e, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := e.Errors[0].Position()
		return fmt.Errorf("%s:%d: unknown key %q", name, line, strings.Join(e.Errors[0].Key(), "."))
	}
	if err == nil {
		return nil
	}
	cause, _, _ := strings.Cut(strings.TrimPrefix(err.Error(), "toml: "), " into struct field")
	cause = strings.Replace(cause, "cannot decode TOML", "this key's value cannot be of the type", 1)
	if e, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := e.Position()
		name = fmt.Sprintf("%s:%d", name, line)
		if lines := strings.Split(text, "\n"); line <= len(lines) && strings.Contains(lines[line-1], "\u00a0") {
			cause += "; the line has a no-break space, as text from a web page may"
		}
	}
	return fmt.Errorf("%s: %s", name, cause)
}
