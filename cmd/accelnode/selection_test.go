package main

import (
	"path/filepath"
	"testing"
)

func TestSelectionEqualsNumPy(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	program, err := filepath.Abs("testdata/selection.py")
	f.check(err)
	f.tool("/usr/bin/python3", program, binary)
}

func TestSelectTakesOnePlane(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.expression("video", "select(video, greater(video, 128))")
	f.command("run e.star").fails(1, `task "select"`, "video.y")
}
