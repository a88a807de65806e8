package media_test

import (
	"encoding/binary"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

func npyFile(version byte, dict string, data []byte) []byte {
	b := binary.LittleEndian.AppendUint32([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0}, uint32(len(dict)+1))
	if version == 1 {
		b = b[:10]
	}
	return append(append(b, dict+"\n"...), data...)
}

func dict(descr, fortran, shape string) string {
	return fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': (%s), }", descr, fortran, shape)
}

func TestNpyTypesAndOrders(t *testing.T) {
	const ni, nj, nk = 3, 5, 4
	for n, name := range []string{"u1", "u2", "u4", "u8", "i1", "i2", "i4", "i8", "f4", "f8"} {
		size := int(name[1] - '0')
		for _, c := range []struct{ order, fortran string }{{"<", "False"}, {">", "False"}, {"<", "True"}, {">", "True"}} {
			want, stored := make([]byte, ni*nj*nk*size), make([]byte, ni*nj*nk*size)
			for e := range ni * nj * nk {
				at := e
				if c.fortran == "True" {
					at = e/(nj*nk) + ni*(e/nk%nj+nj*(e%nk))
				}
				for b := range size {
					want[e*size+b], stored[at*size+b] = byte(e+31*b), byte(e+31*b)
				}
				if c.order == ">" {
					slices.Reverse(stored[at*size:][:size])
				}
			}
			data := npyFile(byte(n%3+1), dict(c.order+name, c.fortran, "3, 5, 4"), stored)
			bothWays(t, "a.npy", data, func(t *testing.T, path string) {
				m := mustLoad(t, path)
				wantBytes(t, m.View(0).Data, want)
				if got := m.Layout().Members[0].Type.String(); got != fmt.Sprintf("%c%d[x=4 y=5 t=3]", name[0], size*8) {
					t.Errorf("%s is read as %s", name, got)
				}
				checkRegions(t, open(t, put(t, filepath.Join(t.TempDir(), "b"), data)).Source(), m)
			})
		}
	}
}

func TestLargeFortranArray(t *testing.T) {
	const rows, cols = 700, 900
	want := stream.NewView(stream.U8, stream.BoxOf(cols, rows))
	stored := make([]byte, rows*cols)
	for i := range stored {
		stored[i] = byte(i % 251)
		want.Data[want.Offset(i/rows, i%rows)] = stored[i]
	}
	m := media.NewMemory(stream.Single(stream.Array(stream.U8, cols, rows)))
	stream.Copy(m.View(0), want)
	checkRegions(t, open(t, piped(t, npyFile(1, dict("|u1", "True", "700, 900"), stored))).Source(), m)
}

func TestNpyOddities(t *testing.T) {
	for want, data := range map[string][]byte{
		"u8[x=1] [42]":           npyFile(1, dict("|u1", "False", ""), []byte{42}),
		"u8(1-bit)[x=3] [0 1 1]": npyFile(1, dict("|b1", "True", "3,"), []byte{0, 1, 9}),
		"i16[x=1 y=2] [1 2 3 4]": npyFile(1, `{"shape":(2L,1L),"fortran_order":False,"descr":"<i2"}`, []byte{1, 2, 3, 4}),
		"u8[x=2] [1 2]":          npyFile(1, dict("|u1", "False", "2,"), []byte{1, 2, 3}),
	} {
		bothWays(t, "a.npy", data, func(t *testing.T, path string) {
			m := mustLoad(t, path)
			if got := fmt.Sprint(m.Layout().Members[0].Type, m.View(0).Data); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
		})
	}
}

func TestSharedNpy(t *testing.T) {
	for _, path := range sharedMedia(t, "npy/flower_u*.npy") {
		source := "flower_mono.y4m"
		if strings.Contains(path, "u16") {
			source = "flower_mono16.y4m"
		}
		wantBytes(t, mustLoad(t, path).View(0).Data, mustLoad(t, sharedMedia(t, "y4m/"+source)[0]).View(0).Data)
	}
	for _, path := range sharedMedia(t, "npy/*.npy") {
		checkRegions(t, open(t, path).Source(), mustLoad(t, piped(t, get(t, path))))
	}
	for _, path := range sharedMedia(t, "y4m/flower_mono.y4m") {
		out := filepath.Join(t.TempDir(), "a.npy")
		must(t, convert(t.Context(), media.Options{}, path, out))
		wantBytes(t, get(t, out), get(t, sharedMedia(t, "npy/flower_u8.npy")[0])) // which NumPy wrote
	}
}

func TestBadNpy(t *testing.T) {
	for want, data := range map[string][]byte{
		"header is truncated":             npyFile(1, dict("<i2", "False", "2,"), nil)[:30],
		"version 4.0":                     npyFile(4, dict("<i2", "False", "2,"), nil),
		"header is longer than the limit": []byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"),
		"header is malformed":             npyFile(1, dict("<i2", "Maybe", "2,"), nil),
		"malformed shape":                 npyFile(1, dict("<i2", "False", "-2,"), nil),
		"array is empty":                  npyFile(1, dict("<i2", "False", "0, 2"), nil),
		"past the limit":                  npyFile(1, dict("<i2", "False", "1152921504606846976,"), nil),
		"more than the limit":             npyFile(1, dict("<i2", "False", "4000000000, 4000000000"), nil),
		`dtype "|O" is not supported`:     npyFile(1, dict("|O", "False", "2,"), nil),
		"arrays of records":               npyFile(1, "{'descr': [('a', '<i2')], 'fortran_order': False, 'shape': (2,)}", nil),
		"it has 5 of 6 bytes":             npyFile(1, dict("<i2", "False", "3,"), make([]byte, 5)),
		"it has 5 of 8 bytes":             npyFile(1, dict("<i2", "True", "2, 2"), make([]byte, 5)),
	} {
		bothWays(t, "a.npy", data, func(t *testing.T, path string) {
			_, _, err := load(t, path, media.Options{})
			wantError(t, err, want)
		})
	}
}

func TestNpyOfUnknownLength(t *testing.T) {
	t.Chdir(t.TempDir())
	r, w := pipe(t)
	outs := media.NewOutputs(media.Options{Scratch: "."})
	piece := stream.NewView(stream.I16.WithLanes(2), stream.BoxOf(1, 3))
	copy(piece.Data, "abcdefghijkl")
	for _, path := range []string{"a.npy", pathOf(w), "/dev/null"} {
		out, err := outs.Create(path)
		must(t, err)
		must(t, out.Begin(stream.Single(stream.Array(stream.I16.WithLanes(2), 1, stream.Open))))
		for range 4 {
			must(t, out.Write(t.Context(), []stream.View{piece}))
		}
	}
	wantFiles(t)
	must(t, outs.Commit(t.Context()))
	must(t, w.Close())
	fromPipe, err := io.ReadAll(r)
	must(t, err)
	want := npyFile(1, fmt.Sprintf("%-117s", dict("<i2", "False", "12, 1, 2")), slices.Repeat(piece.Data, 4))
	wantBytes(t, get(t, "a.npy"), want)
	wantBytes(t, fromPipe, want)
}

func TestEveryNumericTypeSurvives(t *testing.T) {
	t.Chdir(t.TempDir())
	python(t, `rng = np.random.default_rng(1)
for code in "?" + np.typecodes["AllInteger"] + np.typecodes["AllFloat"]:
    a = (rng.random((3, 4, 5)) * 200 - 100).astype(code) * (1 - 2j if code in "FDG" else True)
    for version, (name, b) in enumerate([("c", a), ("f", np.asfortranarray(a.astype(a.dtype.newbyteorder()))), ("s", a[1, 2, 3])]):
        np.lib.format.write_array(open(f"{ord(code)}{name}.npy", "wb"), np.asanyarray(b), (version + 1, 0))
np.save("halves.npy", np.arange(65536, dtype="u2").view("f2"))`)
	names, err := filepath.Glob("*.npy")
	must(t, err)
	for _, name := range names {
		must(t, convert(t.Context(), media.Options{}, name, "out-"+name))
		wantBytes(t, mustLoad(t, piped(t, get(t, name))).View(0).Data, mustLoad(t, name).View(0).Data)
	}
	put(t, "floats", mustLoad(t, "halves.npy").View(0).Data)
	for i, path := range sharedMedia(t, "npy/*.npy") {
		names = append(names, put(t, fmt.Sprint("shared", i, ".npy"), get(t, path)))
		must(t, convert(t.Context(), media.Options{}, path, "out-"+names[len(names)-1]))
	}
	python(t, `assert len(sys.argv) > 50
for name in sys.argv[1:]:
    got, want = np.load("out-" + name), np.load(name)
    assert got.shape == want.shape and got.dtype == want.dtype.newbyteorder("<") and np.array_equal(got, want, equal_nan=True), name
assert np.load("out-halves.npy").tobytes() == np.load("halves.npy").tobytes()
assert np.array_equal(np.fromfile("floats", "f4"), np.load("halves.npy").astype("f4"), equal_nan=True)`, names...)
}

// Each frame is spread over the whole file, so most come from a copy.
func TestFortranVideoFrameByFrame(t *testing.T) {
	t.Chdir(t.TempDir())
	python(t, `a = np.random.default_rng(1).integers(0, 65536, (40, 250, 333), "u2")
np.save("c.npy", a)
np.save("f.npy", np.asfortranarray(a.astype(">u2")))`)
	must(t, convert(t.Context(), media.Options{Scratch: "absent"}, "f.npy", "out.npy"))
	wantBytes(t, get(t, "out.npy"), get(t, "c.npy"))
	wantFiles(t, "c.npy", "f.npy", "out.npy")
}
