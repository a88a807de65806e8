package main

import (
	"bytes"
	"os"
	"regexp"
	"strings"
	"testing"
)

// TestTutorial saves each script of the tutorial and runs each command, in order.
func TestTutorial(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	page, err := os.ReadFile("../../docs/tutorial.md")
	f.check(err)
	for _, block := range regexp.MustCompile("(?s)```(\\w*)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; language {
		case "python":
			f.write(strings.Fields(text)[1], []byte(text))
		case "sh":
			f.tool("bash", "-e", "-o", "pipefail", "-c", text)
		default:
			t.Fatalf("a block of %q cannot be run", language)
		}
	}
	in := parseY4M(t, f.read("in.y4m"))
	for _, name := range []string{"out.y4m", "crisp.y4m"} {
		out := parseY4M(t, f.read(name))
		if len(out.frames) != len(in.frames) || bytes.Equal(out.samples(out.frames[1]), in.samples(in.frames[1])) {
			t.Errorf("%s is not a changed copy of the input", name)
		}
	}
}
