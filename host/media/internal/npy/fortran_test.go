package npy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/stream"
)

// Frames come from bands where those hold many, and otherwise soon from a copy.
func TestFortranFrames(t *testing.T) {
	const width, height, frames = 7, 5, 5000
	stored := make([]byte, width*height*frames)
	for i := range stored {
		stored[i] = byte(i % 251)
	}
	path := filepath.Join(t.TempDir(), "stored")
	if err := os.WriteFile(path, stored, 0o600); err != nil {
		t.Fatal(err)
	}
	in, err := file.Open(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	readAll := func(bandBytes int, scratch string) error {
		f := &fortran{packed: packed{in.Disk, 0, stream.Array(stream.U8, width, height, frames)}, scratch: scratch, bandBytes: bandBytes}
		defer f.close()
		for first := 0; first < frames; first += 50 {
			v := stream.NewView(stream.U8, stream.Box{{Hi: width}, {Hi: height}, {Lo: first, Hi: first + 50}})
			if err := f.read(t.Context(), v); err != nil {
				return err
			}
			for i, got := range v.Data {
				if x, y, z := i%width, i/width%height, first+i/width/height; got != stored[(x*height+y)*frames+z] {
					t.Fatalf("with bands of %d bytes, the sample at %d, %d, %d is wrong", bandBytes, x, y, z)
				}
			}
		}
		return nil
	}
	absent := filepath.Join(t.TempDir(), "absent")
	if bands, copied := readAll(80000, absent), readAll(4000, t.TempDir()); bands != nil || copied != nil {
		t.Error(bands, copied)
	}
	if err := readAll(4000, absent); err == nil || !strings.Contains(err.Error(), "--scratch") {
		t.Errorf("a copy with no scratch folder gave %v", err)
	}
}
