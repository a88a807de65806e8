//go:build !race

package main

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// A stored output is repaired by computing it again, so a task's bytes change only with its version.
func TestLossyJobsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ job, file, want string }{
		{"encode --frames 0:6", "out.m2v", "ddf36de83304c4e8"},
		{"denoise --frames 3:4", "out.y4m", "4567ab2144d44261"},
		{"motion --frames 2:5", "out.npy", "aa65d51837e99a74"},
		{"interpolate --factor 5/2 --frames 3:5", "out.y4m", "a9556d9c0b0ff8cd"},
	} {
		f := newFolder(t)
		f.command("run %s -o %s --on cpu", c.job, c.file).wait(0)
		if sum := sha256.Sum256(f.read(c.file)); fmt.Sprintf("%x", sum[:8]) != c.want {
			t.Errorf("%s gives bytes that hash to %x, want %s; if a task's result has changed, change its Version too", c.job, sum[:8], c.want)
		}
	}
}
