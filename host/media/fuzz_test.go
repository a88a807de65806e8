package media_test

import (
	"path/filepath"
	"testing"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

// fuzzInput checks that a file and a pipe agree on any bytes, and that whatever
// is read survives being written and read again.
func fuzzInput(f *testing.F, ext string, seeds ...[]byte) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, data []byte) {
		fromFile, _, err := load(t, put(t, filepath.Join(dir, "in"+ext), data), media.Options{})
		if err != nil {
			wantError(t, err, "in"+ext+": ")
			return
		}
		l := fromFile.Layout()
		must(t, l.Check())
		out := filepath.Join(dir, "out"+ext)
		must(t, store(t, fromFile, out))
		for _, other := range []*media.Memory{mustLoad(t, piped(t, data)), mustLoad(t, out)} {
			for i, m := range l.Members {
				wantBytes(t, other.View(i).Data, fromFile.View(i).Data)
				must(t, stream.Compare(other.View(i), fromFile.View(i), m.Type.Elem, 0))
			}
		}
	})
}

func FuzzY4M(f *testing.F) {
	fuzzInput(f, ".y4m", smallVideo(),
		y4m("W3 H1 It A1:1 C422p10 XYSCSS=422P10", 7, 10, " XSUM=0123456789abcdef Ip", " Xa XSUM=0123456789abcdef"),
		y4m("H1  W1 Cmono\r", 1, 8, "\r", "  Xa"))
}

func FuzzNpy(f *testing.F) {
	fuzzInput(f, ".npy",
		npyFile(1, dict(">i2", "True", "2, 3"), []byte("abcdefghijkl")),
		npyFile(3, dict("|b1", "False", ""), []byte{7}))
}

func FuzzRaw(f *testing.F) {
	f.Add("2x2:yuv420p")
	f.Add("1x3:yuva444p16le")
	path := put(f, filepath.Join(f.TempDir(), "in.yuv"), make([]byte, 720))
	f.Fuzz(func(t *testing.T, spec string) {
		m, _, err := load(t, path, media.Options{Raw: spec})
		if err != nil {
			wantError(t, err, "--raw")
			return
		}
		total := 0
		for i := range m.Layout().Member(stream.Params) {
			total += len(m.View(i).Data)
		}
		if total != 720 {
			t.Errorf("the planes hold %d bytes of 720", total)
		}
	})
}
