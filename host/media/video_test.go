package media_test

import (
	"bytes"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

func checkCopy(t *testing.T, data []byte) {
	t.Helper()
	bothWays(t, "in.Y4M", data, func(t *testing.T, path string) {
		out := filepath.Join(t.TempDir(), "out.y4m")
		must(t, convert(t.Context(), media.Options{}, path, out))
		wantBytes(t, get(t, out), data)
		checkRegions(t, open(t, out).Source(), mustLoad(t, piped(t, data)))
	})
}

func TestY4MColourSpaces(t *testing.T) {
	for _, c := range []struct {
		tag            string
		samples, depth int
		lastPlane      string
	}{
		{"", 35 + 2*12, 8, "v u8[x=4 y=3 t=3]"},
		{" C420", 35 + 2*12, 8, "v u8[x=4 y=3 t=3]"},
		{" C420paldv", 35 + 2*12, 8, "v u8[x=4 y=3 t=3]"},
		{" C420mpeg2 XYSCSS=420MPEG2", 35 + 2*12, 8, "v u8[x=4 y=3 t=3]"},
		{" XYSCSS=422", 35 + 2*20, 8, "v u8[x=4 y=5 t=3]"},
		{" C420p10", 35 + 2*12, 10, "v u16(10-bit)[x=4 y=3 t=3]"},
		{" C411", 35 + 2*10, 8, "v u8[x=2 y=5 t=3]"},
		{" C422p12", 35 + 2*20, 12, "v u16(12-bit)[x=4 y=5 t=3]"},
		{" C444p16", 3 * 35, 16, "v u16[x=7 y=5 t=3]"},
		{" C444alpha", 4 * 35, 8, "a u8[x=7 y=5 t=3]"},
		{" Cmono", 35, 8, "y u8[x=7 y=5 t=3]"},
		{" Cmono9", 35, 9, "y u16(9-bit)[x=7 y=5 t=3]"},
	} {
		t.Run(c.tag, func(t *testing.T) {
			data := y4m("W7 H5 F30000:1001 It A16:15"+c.tag+" XCOLORRANGE=FULL", c.samples, c.depth, "", " Itpp Xa=1", "")
			checkCopy(t, data)
			m := mustLoad(t, piped(t, data))
			last := m.Layout().Member(stream.Params) - 1
			if got := m.Layout().Members[last]; fmt.Sprint(got.Name, " ", got.Type) != c.lastPlane {
				t.Errorf("the last plane is %v, want %s", got, c.lastPlane)
			}
			v := m.View(last)
			wantBytes(t, v.Data[2*v.Stride[2]:], data[len(data)-v.Stride[2]:])
		})
	}
}

func TestSharedY4M(t *testing.T) {
	for _, path := range sharedMedia(t, "y4m/*.y4m") {
		t.Run(filepath.Base(path), func(t *testing.T) { checkCopy(t, get(t, path)) })
	}
}

func TestY4MShapes(t *testing.T) {
	for name, data := range map[string][]byte{
		"one pixel":       y4m("W1 H1 Cmono", 1, 8, slices.Repeat([]string{""}, 3000)...),
		"wide":            y4m("W9000 H3 Cmono", 27000, 8, "", ""),
		"tall":            y4m("W3 H2500 Cmono", 7500, 8, "", ""),
		"longest params":  y4m("W1 H1 Cmono", 1, 8, " XSUM=0123456789abcdef X"+strings.Repeat("p", 127)),
		"foreign sum tag": y4m("W1 H1 Cmono", 1, 8, " XSUM=12", ""),
		// The size and the last line fit lines of one length, though they differ.
		"even by chance": y4m("W300 H300 Cmono", 90000, 8, " Xa", "", " Xabcd", " Xa"),
	} {
		t.Run(name, func(t *testing.T) { checkCopy(t, data) })
	}
}

func TestChecksums(t *testing.T) {
	data := y4m("W2 H2 Cmono", 4, 8, " XSUM=00000000000000ff Ip", " Xa XSUM=0123456789ABCDEF Xb")
	bothWays(t, "a.y4m", data, func(t *testing.T, path string) {
		m := mustLoad(t, path)
		if got := stream.Row[uint64](m.View(2), 0); !slices.Equal(got, []uint64{0xff, 0x0123456789abcdef}) {
			t.Errorf("the checksums are %x", got)
		}
		wantBytes(t, stream.Row[byte](m.View(1), 1)[:6], []byte("Xa Xb\x00"))
	})
}

func TestBadVideo(t *testing.T) {
	good := smallVideo()
	large := y4m("W300 H300 Cmono", 90000, 8, "", "", "", "")
	large[len(large)-2*90006] = 'X'
	deep := y4m("W40 H2 C422p10", 160, 10, "", "")
	deep[len(deep)-91] = 4
	for want, data := range map[string][]byte{
		"it is empty":                          nil,
		"header is truncated":                  []byte("YUV4MPEG2 W4"),
		"header is longer than the limit":      y4m(strings.Repeat("X ", 3000), 0, 8),
		"lacks the width":                      y4m("H2", 0, 8),
		`malformed tag "W-4"`:                  y4m("W-4 H2", 0, 8),
		`malformed tag "F25"`:                  y4m("W4 H2 F25", 0, 8),
		"0x2 is empty":                         y4m("W0 H2", 0, 8),
		"30000x30000 is past the limit":        y4m("W30000 H30000", 0, 8, ""),
		"is past the limit of 32768":           y4m("W99999999999999999999 H2", 0, 8, ""),
		`unknown Y4M colour space "420p17"`:    y4m("W4 H2 C420p17", 0, 8),
		"no frames":                            y4m("W4 H2", 0, 8),
		"frame 2 is truncated: it has 7 of 12": good[:len(good)-5],
		"frame 2 is truncated in its FRAME":    good[:len(good)-15],
		`frame 3 starts with "junk"`:           append(slices.Clone(good), "junk"...),
		`frame 2 starts with "XRAME`:           large,
		"frame 1 has no XSUM":                  y4m("W1 H1 Cmono", 1, 8, " XSUM=0123456789abcdef", ""),
		"frame 1 has parameters longer":        y4m("W1 H1 Cmono", 1, 8, "", " X"+strings.Repeat("p", 128)),
		"frame 0 has parameters longer":        y4m("W1 H1 Cmono", 1, 8, " X"+strings.Repeat("p", 9000)),
		"frame 1, plane u: the sample":         deep,
	} {
		bothWays(t, "a.y4m", data, func(t *testing.T, path string) {
			t.Chdir(t.TempDir())
			err := convert(t.Context(), media.Options{}, path, "out.y4m")
			wantError(t, err, want)
			wantError(t, err, path+": ")
			wantFiles(t)
		})
	}
	t.Chdir(t.TempDir())
	for path, want := range map[string]string{
		put(t, "a.y4m", []byte("RIFF")): "not a Y4M file",
		piped(t, []byte("RIFF")):        "a pipe carries Y4M, WAV or npy",
		put(t, "a.yuv", []byte("RIFF")): "add --raw",
		".":                             "is a directory",
		"two\nlines":                    "no such file",
	} {
		_, _, err := load(t, path, media.Options{})
		wantError(t, err, want)
	}
}

func TestSalvage(t *testing.T) {
	good := smallVideo()
	bothWays(t, "a.y4m", good[:len(good)-5], func(t *testing.T, path string) {
		m, note, err := load(t, path, media.Options{Salvage: true})
		must(t, err)
		wantBytes(t, m.View(0).Data, mustLoad(t, piped(t, good)).View(0).Data[:16])
		wantError(t, errors.New(note), "frame 2 is truncated: it has 7 of 12 bytes; kept frames 0 to 1")
	})
	bothWays(t, "a.y4m", good[:len(good)-40], func(t *testing.T, path string) {
		_, _, err := load(t, path, media.Options{Salvage: true})
		wantError(t, err, "frame 0 is truncated")
	})
}

func TestRaw(t *testing.T) {
	data := bytes.Repeat([]byte{1, 2, 3, 0}, 17) // two frames of 9+4+4 samples
	opts := media.Options{Raw: "3X3:YUV420P10LE"}
	bothWays(t, "a.bin", data, func(t *testing.T, path string) {
		t.Chdir(t.TempDir())
		must(t, convert(t.Context(), opts, path, "b.YUV", "b.y4m"))
		wantBytes(t, get(t, "b.YUV"), data)
		wantBytes(t, get(t, "b.y4m"), fmt.Appendf(nil, "YUV4MPEG2 W3 H3 F25:1 Ip A0:0 C420p10\nFRAME\n%sFRAME\n%s", data[:34], data[34:]))
	})
	bothWays(t, "a.yuv", data[:40], func(t *testing.T, path string) {
		_, _, err := load(t, path, opts)
		wantError(t, err, "frame 1 is truncated: it has 6 of 34 bytes (is --raw right?)")
	})
	for _, spec := range []string{"3x3", "3:gray", "0x3:gray", "3x3:nv12", "3x3:yuv420p10be", "3x3:gray7", "99999x3:gray"} {
		if _, _, err := load(t, "absent", media.Options{Raw: spec}); !errors.Is(err, media.ErrUsage) {
			t.Errorf("--raw %s gives %v", spec, err)
		}
	}
}

func TestStaleColourSpace(t *testing.T) {
	t.Chdir(t.TempDir())
	l := stream.Single(stream.Array(stream.Sample(10), 1, 1))
	l.Tags = []string{"F30:1", "C420mpeg2", "XYSCSS=420MPEG2", "XCOLORRANGE=FULL"}
	must(t, store(t, media.NewMemory(l), "a.y4m"))
	wantBytes(t, get(t, "a.y4m"), []byte("YUV4MPEG2 W1 H1 F30:1 XCOLORRANGE=FULL Cmono10\nFRAME\n\x00\x00"))
}

func TestLoneMemberInPieces(t *testing.T) {
	t.Chdir(t.TempDir())
	outs := media.NewOutputs(media.Options{})
	w, err := outs.Create("a.y4m")
	must(t, err)
	must(t, w.Begin(stream.Single(stream.Array(stream.U8, 2, 2, stream.Open))))
	box, at := stream.Box{{Lo: 4, Hi: 6}, {Lo: 2, Hi: 4}, {Lo: 7, Hi: 9}}, make([]int, 3)
	for i, ok := 0, box.First(at); ok; i, ok = i+1, box.Next(at) {
		v := stream.NewView(stream.U8, stream.Box{{Lo: at[0], Hi: at[0] + 1}, {Lo: at[1], Hi: at[1] + 1}, {Lo: at[2], Hi: at[2] + 1}})
		v.Data[0] = byte('a' + i)
		must(t, w.Write(t.Context(), []stream.View{v}))
	}
	must(t, outs.Commit(t.Context()))
	wantBytes(t, get(t, "a.y4m"), []byte("YUV4MPEG2 W2 H2 F25:1 Ip A0:0 Cmono\nFRAME\nabcdFRAME\nefgh"))
}

func TestUnsuitableFormat(t *testing.T) {
	t.Chdir(t.TempDir())
	colour := mustLoad(t, piped(t, smallVideo()))
	residual := mustLoad(t, piped(t, y4m("W1 H1 Cmono", 1, 8, " XSUM=0123456789abcdef")))
	vectors := media.NewMemory(stream.Single(stream.Array(stream.I16.WithLanes(2), 2, 2, 2)))
	alpha, _, err := load(t, piped(t, make([]byte, 10)), media.Options{Raw: "2x2:yuva420p"})
	must(t, err)
	for _, c := range []struct {
		src        *media.Memory
		path, want string
	}{
		{colour, "a.npy", "write a .y4m file"},
		{colour, "a.xyz", `unknown extension ".xyz"`},
		{colour, "a.png", "a%04d.png"},
		{residual, "a.yuv", "write a .y4m file"},
		{residual, "a.npy", "write a .y4m file"},
		{residual, "a.mkv", "write a .y4m file"},
		{vectors, "a.y4m", "write a .npy file"},
		{vectors, "a.mp4", "write a .npy file"},
		{alpha, "a.y4m", "Y4M cannot hold yuva420p"},
	} {
		err := store(t, c.src, c.path)
		if wantError(t, err, c.want); !errors.Is(err, media.ErrUsage) {
			t.Errorf("%v is not wrong usage", err)
		}
	}
	wantFiles(t)
}
