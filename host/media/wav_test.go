package media_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
)

// python runs a program with NumPy and SciPy, and gives it args.
func python(t *testing.T, program string, args ...string) {
	t.Helper()
	program = "import sys, numpy as np\n" + program
	if out, err := exec.CommandContext(t.Context(), "/usr/bin/python3", append([]string{"-W", "ignore", "-c", program}, args...)...).CombinedOutput(); err != nil {
		t.Fatalf("python3: %v\n%s", err, out)
	}
}

func chunk(id string, size uint32, body string) string {
	return string(binary.LittleEndian.AppendUint32([]byte(id), size)) + body
}

// wavFile returns 8 kHz sound whose chunks after fmt are given.
func wavFile(encoding, channels, width uint16, rest string) []byte {
	format, _ := binary.Append(nil, binary.LittleEndian, []uint16{encoding, channels, 8000, 0, 0, 0, channels * width, 8 * width})
	body := "WAVE" + chunk("fmt ", 16, string(format)) + rest
	return []byte(chunk("RIFF", uint32(len(body)), body))
}

func TestWAVMatchesFFmpeg(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "noise", noise(rand.New(rand.NewPCG(5, 6)), 3*2*4001, 16))
	for _, c := range []struct{ codec, raw, elem string }{
		{"u8", "u8", "u8"}, {"s16le -rf64 always", "s16le", "i16"}, {"s24le", "s32le", "i32(±8388608)"}, {"s32le", "s32le", "i32"},
		{"f32le", "f32le", "f32"}, {"f64le", "f64le", "f64"}, {"mulaw", "s16le", "i16"}, {"alaw", "s16le", "i16"},
	} {
		ffmpeg(t, "-y -f s32le -ar 22050 -ac 3 -i noise -c:a pcm_%s a.wav -f %s want", c.codec, c.raw)
		must(t, convert(t.Context(), media.Options{}, piped(t, get(t, "a.wav")), "b.wav"))
		ffmpeg(t, "-y -i a.wav -i b.wav -map 0 -f %[1]s want -map 1 -f %[1]s got", c.raw)
		want, m := get(t, "want"), mustLoad(t, "a.wav")
		wantBytes(t, get(t, "got"), want)
		checkRegions(t, open(t, "a.wav").Source(), m)
		if c.codec == "s24le" {
			for i := range stream.Lanes[int32](want) {
				stream.Lanes[int32](want)[i] >>= 8
			}
		}
		wantBytes(t, m.View(0).Data, want)
		l := mustLoad(t, "b.wav").Layout()
		if got := fmt.Sprint(l.Members[0].Type, l.Tags); got != c.elem+"[x=3 t=4001] [rate=22050 channel_mask=0xb]" {
			t.Errorf("%s is written as %s", c.codec, got)
		}
	}
}

func TestSharedWAV(t *testing.T) {
	var args []string
	for i, path := range sharedMedia(t, "wav/*.wav") {
		checkRegions(t, open(t, path).Source(), mustLoad(t, piped(t, get(t, path))))
		out := filepath.Join(t.TempDir(), fmt.Sprint(i))
		must(t, convert(t.Context(), media.Options{}, path, out+".npy", out+".wav"))
		if strings.Contains(path, "ulaw") { // which SciPy does not read
			wantBytes(t, mustLoad(t, path).View(0).Data, ffmpeg(t, "-i %s -f s16le -", path))
			continue
		}
		// Older versions of SciPy read neither RF64 nor an unknown length, so a twin stands in.
		args = append(args, strings.NewReplacer("-rf64", "", "piped", "list").Replace(path), out)
	}
	python(t, `from scipy.io import wavfile
for source, out in zip(sys.argv[1::2], sys.argv[2::2]):
    rate, want = wavfile.read(source)
    got = np.load(out + ".npy") * (256 if "24bit" in source else 1)
    assert np.array_equal(got, want.reshape(len(want), -1)) and got.dtype.str[1:] == want.dtype.str[1:], source
    again, got = wavfile.read(out + ".wav")
    assert again == rate and np.array_equal(got, want), source`, args...)
}

func TestWAVOddities(t *testing.T) {
	for name, data := range map[string][]byte{
		"odd chunk before": wavFile(1, 1, 1, chunk("note", 3, "abc\x00")+chunk("data", 3, "xyz")),
		"long chunk":       wavFile(1, 1, 1, chunk("JUNK", 1<<17, strings.Repeat("j", 1<<17))+chunk("data", 3, "xyz\x00")),
		"chunk after":      wavFile(1, 1, 1, chunk("data", 3, "xyz\x00")+chunk("LIST", 2, "no")),
		"greatest size":    wavFile(1, 1, 1, chunk("data", 1<<32-1, "xyz")),
		"about 2 GiB":      append(wavFile(1, 1, 1, chunk("data", 0x7FFFF000, "")), "xyz"...),
		"ds64 comes first": []byte("RF64\x00\x00\x00\x00WAVE" + chunk("ds64", 24, "\x48"+strings.Repeat("\x00", 7)+"\x03"+strings.Repeat("\x00", 15)) +
			string(wavFile(1, 1, 1, chunk("data", 1, "xyz\x00"))[12:])),
		"no size":         append(wavFile(1, 1, 1, chunk("data", 0, "")), "xyz"...),
		"padded, no size": wavFile(1, 3, 1, chunk("data", 1<<32-1, "xyz\x00")),
	} {
		t.Run(name, func(t *testing.T) {
			bothWays(t, "a.WAV", data, func(t *testing.T, path string) { wantBytes(t, mustLoad(t, path).View(0).Data, []byte("xyz")) })
		})
	}
}

func TestBadWAV(t *testing.T) {
	cut := wavFile(1, 1, 2, chunk("data", 8, "aabbc"))
	spare := wavFile(1, 1, 4, chunk("data", 4, "abcd"))
	spare[34] = 24
	for want, data := range map[string][]byte{
		"24 bits and 4 bytes":        spare,
		"ends before its samples":    wavFile(1, 1, 2, chunk("LIST", 1<<31, "")),
		"encoding 0x11":              wavFile(0x11, 1, 1, chunk("data", 2, "ab")),
		"with 64 bits":               wavFile(1, 1, 8, chunk("data", 8, "abcdefgh")),
		"0 channels":                 wavFile(1, 0, 2, chunk("data", 2, "ab")),
		"no fmt chunk":               []byte(chunk("RIFF", 14, "WAVE"+chunk("data", 2, "ab"))),
		"no samples":                 wavFile(1, 1, 2, chunk("data", 0, "")+chunk("LIST", 2, "no")),
		"limit of 1024 chunks":       wavFile(1, 1, 2, strings.Repeat(chunk("JUNK", 0, ""), 2000)),
		"it has 2 of 4 samples":      cut,
		"it has 1 of 2 samples; --s": wavFile(1, 1, 2, chunk("data", 1<<32-1, "aab")),
	} {
		bothWays(t, "a.wav", data, func(t *testing.T, path string) {
			_, _, err := load(t, path, media.Options{})
			wantError(t, err, want)
		})
	}
	bothWays(t, "a.wav", cut, func(t *testing.T, path string) {
		m, note, err := load(t, path, media.Options{Salvage: true})
		if err != nil || string(m.View(0).Data) != "aabb" || !strings.Contains(note, "2 of 4 samples") {
			t.Errorf("salvage gave the note %q and %v", note, err)
		}
	})
}

func TestWAVOfUnknownLength(t *testing.T) {
	t.Chdir(t.TempDir())
	r, w := pipe(t)
	must(t, convert(t.Context(), media.Options{}, piped(t, wavFile(1, 1, 3, chunk("data", 1<<32-1, "abcdefghi"))), "a.wav", pathOf(w)))
	must(t, w.Close())
	streamed, err := io.ReadAll(r)
	must(t, err)
	if !strings.HasSuffix(string(streamed), chunk("data", 1<<32-1, "abcdefghi")) {
		t.Errorf("the pipe got %q", streamed)
	}
	got := string(get(t, "a.wav"))
	if !strings.HasPrefix(got, chunk("RIFF", uint32(len(got)-8), "WAVE")) || !strings.HasSuffix(got, chunk("data", 9, "abcdefghi\x00")) {
		t.Errorf("the file is %q", got)
	}
}

// The header of a long file goes out first, and the rest is a hole.
func TestLongSoundIsRF64(t *testing.T) {
	t.Chdir(t.TempDir())
	const samples = 1<<30 + 5
	r, w := pipe(t)
	outs := media.NewOutputs(media.Options{})
	out, err := outs.Create(pathOf(w))
	must(t, err)
	l := stream.Single(stream.Array(stream.I16, 2, samples))
	l.Tags = []string{"rate=1"}
	must(t, out.Begin(l))
	must(t, out.Write(t.Context(), []stream.View{stream.NewView(stream.I16, stream.BoxOf(2, 1))}))
	outs.Abort()
	must(t, w.Close())
	start, err := io.ReadAll(r)
	must(t, err)
	must(t, os.Truncate(put(t, "a.wav", start), int64(len(start))+4*(samples-1)))
	probed, err := exec.CommandContext(t.Context(), "ffprobe", strings.Fields("-v error -show_entries stream=duration_ts -of csv=p=0 a.wav")...).Output()
	if got := open(t, "a.wav").Source().Layout().Members[0].Type.Sizes(); err != nil || string(probed) != fmt.Sprintln(samples) || !slices.Equal(got, []int{2, samples}) {
		t.Errorf("%q reads as %v, and to ffprobe as %q, %v", start, got, probed, err)
	}
}

func TestLoudest24BitSampleDoesNotWrap(t *testing.T) {
	m := media.NewMemory(stream.Layout{Members: stream.Single(stream.Array(stream.I32.WithMax(1<<23), 1, 2)).Members, Tags: []string{"rate=1"}})
	copy(stream.Lanes[int32](m.View(0).Data), []int32{1 << 23, -1 << 23})
	path := filepath.Join(t.TempDir(), "a.wav")
	must(t, store(t, m, path))
	wantBytes(t, get(t, path)[44:], []byte("\xff\xff\x7f\x00\x00\x80"))
}

// Some programs go past 4 GiB without RF64. The files here are holes.
func TestSizesThatOverflowed(t *testing.T) {
	const size = 1<<32 + 8
	for name, c := range map[string]struct{ whole, data, after uint32 }{
		"wrapped":                {44, 8, 0},
		"wrapped, a chunk after": {56, 8, 12},
		"stopped":                {1<<32 - 4, 1<<32 - 40, 0},
	} {
		head := wavFile(1, 1, 2, chunk("data", c.data, ""))
		binary.LittleEndian.PutUint32(head[4:], c.whole)
		path := put(t, filepath.Join(t.TempDir(), "a.wav"), head)
		must(t, os.Truncate(path, int64(len(head))+size+int64(c.after)))
		if got := open(t, path).Source().Layout().Members[0].Type.Outer().Size; got != size/2 {
			t.Errorf("%s: it has %d samples, want %d", name, got, size/2)
		}
	}
}

func TestASizeThatOverflowedInAPipeIsRefused(t *testing.T) {
	for after, refused := range map[int]bool{1 << 20: false, 257 << 20: true} {
		head := wavFile(1, 1, 2, chunk("data", 8, ""))
		binary.LittleEndian.PutUint32(head[4:], 44)
		_, _, err := load(t, piped(t, append(head, make([]byte, 8+after)...)), media.Options{})
		if refused {
			wantError(t, err, "far past the size")
		} else {
			must(t, err)
		}
	}
}

func TestUnsuitableSound(t *testing.T) {
	t.Chdir(t.TempDir())
	for want, of := range map[string]stream.Type{
		"--rate 48000":        stream.Array(stream.I16, 2, 9),
		"samples, not u16":    stream.Array(stream.U16, 2, 9),
		"32767 channels":      stream.Array(stream.I16, 48000, 2),
		"WAV holds one array": stream.Array(stream.I16, 2, 2, 2),
	} {
		err := store(t, media.NewMemory(stream.Single(of)), "a.wav")
		if wantError(t, err, want); !errors.Is(err, media.ErrUsage) {
			t.Errorf("%v is not wrong usage", err)
		}
	}
	wantFiles(t)
}
