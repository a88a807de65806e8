package media_test

import (
	"path/filepath"
	"strings"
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

func FuzzWAV(f *testing.F) {
	sizes := "\x00\x01\x00\x00\x00\x00\x00\x00\x06" + strings.Repeat("\x00", 19)
	extensible := "\xfe\xff\x02\x00\x40\x1f\x00\x00\x80\xbb\x00\x00\x06\x00\x18\x00\x16\x00\x14\x00\x03\x00\x00\x00" +
		"\x01\x00\x00\x00\x00\x00\x10\x00\x80\x00\x00\xaa\x00\x38\x9b\x71"
	fuzzInput(f, ".wav",
		wavFile(1, 2, 2, chunk("note", 3, "abc\x00")+chunk("data", 8, "abcdefgh")+chunk("LIST", 2, "no")),
		wavFile(3, 1, 4, chunk("data", 1<<32-1, "abcdefgh")),
		wavFile(7, 3, 1, chunk("data", 3, "abc\x00")),
		[]byte(chunk("RF64", 1<<32-1, "WAVE"+chunk("ds64", 28, sizes)+chunk("fmt ", 40, extensible)+chunk("data", 1<<32-1, "abcdef"))),
		[]byte("RIFX\x00\x00\x00\x28WAVEfmt \x00\x00\x00\x10\x00\x01\x00\x01\x00\x00\x1f\x40\x00\x00\x3e\x80\x00\x02\x00\x10data\x00\x00\x00\x04abcd"))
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
