package textfile_test

import (
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/textfile"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, saved := range []string{"a='é'\n", "\ufeffa='é'\r\n\r\n", "\r# note\rA='é'", "\xff\xfea\x00=\x00'\x00\xe9\x00'\x00", "# caf\xe9\na='é'"} {
		var got struct{ A string }
		text, err := textfile.Read("f", strings.NewReader(saved), 20)
		if err == nil {
			err = textfile.TOML("f", text, &got)
		}
		if err != nil || got.A != "é" {
			t.Errorf("%q gives %q, %v", saved, got.A, err)
		}
	}
}

func TestMistakesNameTheirPlace(t *testing.T) {
	for saved, want := range map[string]string{
		"\r\nb=1":    `f:2: unknown key "b"`,
		"\r\ra=1":    "f:3: this key's value cannot be of the type integer",
		"a=\u00a0''": "f:1: unexpected character U+00C2 'Â' at start of value; the line has a no-break space, as text from a web page may",
		"a='123456'": "f is longer than the limit of 9 bytes",
	} {
		text, err := textfile.Read("f", strings.NewReader(saved), 9)
		if err == nil {
			err = textfile.TOML("f", text, new(struct{ A string }))
		}
		if err == nil || err.Error() != want {
			t.Errorf("%q gives %v, want %s", saved, err, want)
		}
	}
}
