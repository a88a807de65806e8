package video

import (
	"encoding/binary"
	"testing"
)

func FuzzHeader(f *testing.F) {
	f.Add([]byte("YUV4MPEG2 W7 H5 F30000:1001 It A1:1 C422p10 XYSCSS=422P10\n"))
	f.Add([]byte("YUV4MPEG2 H1  W1 XYSCSS=444alpha\r\n"))
	f.Fuzz(func(t *testing.T, b []byte) {
		format, _, err := parseHeader(b)
		if err != nil {
			return
		}
		if err := format.Layout(1, true).Check(); err != nil {
			t.Fatal(err)
		}
		written, err := format.header()
		if err != nil {
			t.Fatal(err)
		}
		again, n, err := parseHeader(written)
		if err != nil || n != len(written) || again.Width != format.Width || again.Height != format.Height || again.Pixels() != format.Pixels() {
			t.Errorf("%q is written as %q, which reads as %+v, %v", b, written, again, err)
		}
	})
}

func FuzzFrameLine(f *testing.F) {
	f.Add([]byte("FRAME\n"))
	f.Add([]byte("FRAME\r\r\n"))
	f.Add([]byte("FRAME Xa\r XSUM=0123456789abcdef\n"))
	f.Add([]byte("FRAME Itpp XSUM=0123456789abcdef Xa\n"))
	f.Fuzz(func(t *testing.T, b []byte) {
		l, err := parseLine(b, 0)
		if err != nil {
			return
		}
		var sum []byte
		if l.summed {
			sum = binary.LittleEndian.AppendUint64(nil, l.sum)
		}
		written, err := appendLine(nil, l.params[:], sum)
		if err != nil {
			t.Fatal(err)
		}
		l.size = len(written)
		if again, err := parseLine(written, 0); err != nil || again != l {
			t.Errorf("%q is written as %q, which reads differently: %v", b, written, err)
		}
	})
}
