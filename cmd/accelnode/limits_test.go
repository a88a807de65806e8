//go:build !race

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/pack"
)

// capped prepares a run that is killed past 10 s of CPU time, and can allocate 1 GiB.
func (f folder) capped(line string) *process {
	p := f.command("%s", line)
	p.Path, p.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -t 10; ulimit -d 1048576; exec "$@"`, "sh"}, p.Args...)
	return p
}

// hollow writes a file whose end is a hole.
func (f folder) hollow(name, start string, rest int64) {
	f.write(name, []byte(start))
	f.check(os.Truncate(f.path(name), int64(len(start))+rest))
}

func npyHeader(shape string) string {
	return fmt.Sprintf("\x93NUMPY\x01\x00\x00\x01%-255s\n", "{'descr':'<f4','fortran_order':False,'shape':("+shape+",)}")
}

// wavHeader starts 16-bit sound at 48 kHz that runs to the end of its file.
func wavHeader(channels byte, chunks string) string {
	return "RIFF\xff\xff\xff\xffWAVEfmt \x10\x00\x00\x00\x01\x00" + string([]byte{channels, 0, 0x80, 0xBB, 0, 0, 0, 0, 0, 0, 2 * channels, 0, 16, 0}) +
		chunks + "data\xff\xff\xff\xff"
}

const tinyVideo = "YUV4MPEG2 W2 H2 F25:1 Cmono\nFRAME\nabcd"

func TestPastEachLimit(t *testing.T) {
	t.Parallel()
	f, many := newFolder(t), strings.Repeat
	f.write("in.y4m", []byte(tinyVideo))
	f.hollow("in.wav", wavHeader(1, ""), 64)
	f.hollow("in.npy", npyHeader("4"), 16)
	f.hollow("long.npy", npyHeader("67108865"), 4*67108865)
	f.check(os.Mkdir(f.path("p"), 0o777))
	f.hollow("p/k.c", "", pack.MaxTextBytes)
	f.hollow("p/long.c", "", pack.MaxTextBytes+1)
	f.hollow("p/k.so", "", pack.MaxLibraryBytes+1)
	const (
		convert, script, load = "run convert FILE -o /dev/null", "run FILE in.y4m -o /dev/null", "jobs --pack p"
		main, variant         = "def main(v):\n  ", "[[variant]]\ntask = 'add'\n"
	)
	for _, c := range []struct {
		file, text, command string
		status              int
		says                string
	}{
		{"a.y4m", "YUV4MPEG2 W32769 H1\n", convert, 1, "limit of 32768 a side"},
		{"a.y4m", "YUV4MPEG2 W32768 H8193\n", convert, 1, "268435456 pixels"},
		{"a.y4m", "YUV4MPEG2 W1 H1 Cmono17\n", convert, 1, "8 to 16 bits"},
		{"a.y4m", "YUV4MPEG2 X" + many("x", 4096), convert, 1, "limit of 4096 bytes"},
		{"a.y4m", tinyVideo + "FRAME " + many("x", 129) + "\nabcd", convert, 1, "limit of 128 bytes"},
		{"a.wav", wavHeader(1, many("JUNK\x00\x00\x00\x00", 1024)), convert, 1, "limit of 1024 chunks"},
		{"a.npy", "\x93NUMPY\x02\x00\x00\x00\x01\x00", convert, 1, "limit of 65536 bytes"},
		{"a.npy", npyHeader(many("1,", 64) + "1"), convert, 1, "limit of 64 axes"},
		{"a.npy", npyHeader("4294967296,1048577"), convert, 1, "limit of 4503599627370496 elements"},
		{"a.npy", npyHeader("1,32768") + many("four", 32768), "run convert FILE --rate 1 -o a.wav", 2, "at most 16383 channels"},

		{"", "", "run convert in.y4m -o /dev/null --threads 1025", 2, "to 1024"},
		{"", "", "run convert in.y4m -o /dev/null --hang-limit 25H", 2, "up to 24h"},
		{"", "", "run convert in.y4m -o /dev/null --realtime --latency 61M", 2, "at most an hour"},
		{"", "", "run convert in.y4m -o /dev/null --realtime=2e9", 2, "0.001 to 1e+09"},
		{"", "", "run convolve in.npy long.npy -o /dev/null", 1, "at most 4194304 weights"},
		{"", "", "run fir in.wav long.npy -o /dev/null", 1, "up to 1048576"},
		{"", "", "run lookup in.y4m long.npy -o /dev/null", 1, "up to 1048576"},
		{"", "", "run quantize in.npy long.npy -o /dev/null", 1, "at most 67108864"},
		{"", "", "run filter in.y4m --blur 10001 -o /dev/null", 2, "10000"},
		{"", "", "run filter in.y4m --blur 2000 -o /dev/null", 2, "at most 33554432 samples"},
		{"", "", "run filter in.y4m --median 257 -o /dev/null", 2, "to 255"},
		{"", "", "run histogram in.y4m --bins 65537 -o /dev/null", 2, "to 65536"},
		{"", "", "run interpolate in.y4m --fps 25001 -o /dev/null", 2, "1000"},
		{"", "", "run resample in.wav --rate 10000001 -o /dev/null", 2, "to 10000000"},
		{"", "", "run resample in.wav --rate 9999991 -o /dev/null", 2, "at most 8388608 weights"},
		{"", "", "run scale in.y4m --size 1073741825x1 -o /dev/null", 2, "to 1073741824"},

		{"a.star", many("#", 1<<20+1), script, 1, "limit of 1048576 bytes"},
		{"a.star", "while True: pass", script, 1, "limit of 20000000 steps"},
		{"a.star", many("(", 1<<19), script, 1, "excessive nesting"},
		{"a.star", main + "for _ in range(100001): v = delay(v.y)", script, 1, "limit of 100000 nodes"},
		{"a.star", main + "return over([v] * 4097)", script, 1, "to 4096 layers"},
		{"a.star", main + "return over(v, size = (32769, 1))", script, 1, "to 32768"},
		{"a.star", main + "return spawn(main, v)", script, 1, "limit of 32 deep"},
		{"a.star", main + "return spawn(main, v, like = ('u8', [1] * 200000))", script, 1, "at most 64 sizes"},
		{"a.star", main + "return spawn(f, v)\ndef f(v): value(scale(v, size = '1025x1024'))", script, 1, "limit of 1048576 numbers"},

		{"p/pack.toml", many("a.", 1<<17) + "a=1", load, 1, "limit of 262144 bytes"},
		{"p/pack.toml", many("a.", 1<<16) + "a=1", load, 1, `unknown key "a"`},
		{"p/pack.toml", "a=" + many("[", 1<<17), load, 1, "nested more than"},
		{"p/pack.toml", variant + "c = 'long.c'", load, 1, "limit of 4194304 bytes"},
		{"p/pack.toml", variant + "c = [" + many("'k.c',", 1000) + "]", load, 1, "limit of 67108864 bytes"},
		{"p/pack.toml", variant + "library = 'k.so'", load, 1, "limit of 1073741824 bytes"},
		{"", "", "serve --state s --config /dev/zero", 1, "limit of 262144 bytes"},
		{"", "", "tag show /dev/zero", 1, "limit of 16384 bytes"},
		{"a.tag", many("a", 8193), "tag show FILE", 1, "limit of 8192 bytes"},
	} {
		t.Run(c.says, func(t *testing.T) {
			f := folder{t, f.dir}
			if c.file != "" {
				f.write(c.file, []byte(c.text))
			}
			f.capped(strings.Replace(c.command, "FILE", c.file, 1)).fails(c.status, c.says)
		})
	}
}

// The files are holes, of which each job reads a little.
func TestLimitsLeaveRoom(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.hollow("16k.y4m", "YUV4MPEG2 W15360 H8640 F25:1 C444p16\nFRAME\n", 15360*8640*6)
	f.hollow("day.wav", wavHeader(64, ""), 2*64*48000*86400)
	f.write("echo.star", []byte("def main(sound): return maximum(sound, delay(sound, by = 48000 * 3600))"))
	f.write("long.star", []byte("def main(video): return concatenate([video] * 200)"))
	f.write("in.y4m", []byte(tinyVideo))
	for line, size := range map[string]int{
		"run convert 16k.y4m --region 4x4+15000+8000 -o out.yuv":                      4 * 4 * 6,
		"run resample day.wav --rate 44100 --frames 3800000000:3800000010 -o out.wav": 44 + 10*64*2,
		"run echo.star day.wav --frames 4000000000:4000000010 -o out.wav":             44 + 10*64*2,
		"run long.star in.y4m -o out.yuv":                                             200 * 4,
	} {
		f.capped(line).succeeds()
		if got := len(f.read(line[len(line)-len("out.yuv"):])); got != size {
			t.Errorf("%s wrote %d bytes, want %d", line, got, size)
		}
	}
}
