//go:build !race

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/rm/monitor"
)

// decode has FFmpeg decode a file strictly, with no word of warning. Its checks "bitstream"
// and "aggressive" are left out, since they take the code that ends a sequence for damage.
func (f folder) decode(name string) clip {
	f.t.Helper()
	var said bytes.Buffer
	cmd := exec.CommandContext(f.t.Context(), "ffmpeg", "-v", "warning", "-err_detect", "+buffer+explode+careful+compliant",
		"-threads", "1", "-f", "mpegvideo", "-i", f.path(name), "-fps_mode", "passthrough", "-f", "yuv4mpegpipe", "-")
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil || said.Len() > 0 {
		f.t.Fatalf("ffmpeg: %v\n%s", err, &said)
	}
	return parseY4M(f.t, out)
}

// encoded returns a clip's stream and reconstruction, which must be what FFmpeg decodes.
func encoded(t *testing.T, in clip, flags string) ([]byte, clip) {
	t.Helper()
	f := newFolder(t)
	f.write("in.y4m", in.y4m())
	p := f.command("run encode in.y4m -o out.m2v -o reconstruction=r.y4m --on cpu %s", flags)
	if p.wait(0); strings.Contains(p.stderr.String(), "hardware may not") != (in.w > 1920 || in.h > 1152) {
		t.Errorf("%dx%d draws the note %q", in.w, in.h, &p.stderr)
	}
	own, stream := parseY4M(t, f.read("r.y4m")), f.read("out.m2v")
	if theirs := f.decode("out.m2v"); len(own.frames) != len(in.frames) || !reflect.DeepEqual(own.frames, theirs.frames) {
		t.Errorf("%s: the reconstruction's %d frames are not the %d that FFmpeg decodes", flags, len(own.frames), len(theirs.frames))
	}
	if end := []byte{0, 0, 1, 0xb7}; bytes.Index(stream, end) != len(stream)-len(end) {
		t.Errorf("%s: the sequence does not end once, with the file", flags)
	}
	return stream, own
}

func TestEncodeScenes(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(1, 2))
	static := func(float64, int, float64, float64) float64 { return float64(2*r.IntN(2) - 1) }
	for name, c := range map[string]struct {
		scene        footage
		w, h, frames int
		flags        string
		least        float64 // dB
		most         float64 // of the bytes that I pictures alone take
	}{
		"a pan":                   {panning(3.5, -1.5), 203, 117, 6, "", 37, 0.6},
		"a fast pan":              {panning(-45, 21), 320, 208, 4, "", 37, 0.65},
		"a pan beyond the search": {panning(40, 0), 200, 120, 4, "--search 8", 37, 1.15},
		"a cut":                   {cutting(3), 200, 120, 6, "", 37, 0.55},
		"a fade":                  {fading, 200, 120, 6, "", 37, 1.1},
		"a still":                 {panning(0, 0), 200, 120, 6, "", 37, 0.21},
		"one frame":               {panning(0, 0), 48, 32, 1, "", 37, 1},
		"one pixel":               {fading, 1, 1, 3, "", 37, 1},
		"one column":              {panning(0, 2), 17, 2900, 2, "--qscale 31", 24, 0.8},
		"one row":                 {panning(2, 0), 4100, 9, 2, "--qscale 12", 30, 0.8},
		"static, finely":          {static, 66, 50, 3, "--qscale 1", 46, 1.2},
		"static, coarsely":        {static, 66, 50, 3, "--qscale 31", 19, 1.2},
	} {
		in := c.scene.shoot(c.w, c.h, c.frames, 1, "F25:1", "C420jpeg")
		stream, got := encoded(t, in, c.flags)
		for frame := range got.frames {
			if score := closeness(got, in, frame); score < c.least {
				t.Errorf("%s: frame %d has %.1f dB, want %g", name, frame, score, c.least)
			}
		}
		intra := newFolder(t).command("run encode - -o - --on cpu --gop 1 %s", c.flags).piping(bytes.NewReader(in.y4m()))
		intra.wait(0)
		if share := float64(len(stream)) / float64(intra.stdout.Len()); share > c.most {
			t.Errorf("%s takes %.2f of the bytes of I pictures, want %g", name, share, c.most)
		}
	}
}

// Fine noise codes every block of every frame, so any difference in rounding would add up.
func TestEncodeDoesNotDrift(t *testing.T) {
	t.Parallel()
	in := panning(0.7, 0.3).shoot(72, 56, 140, 1, "F25:1", "C420jpeg").noisy(4)
	for _, flags := range []string{"--gop 132 --qscale 1", "--gop 1000 --qscale 3"} {
		encoded(t, in, flags)
	}
}

// Each clip is drawn to need every code of a table.
func TestEncodeUsesEveryCode(t *testing.T) {
	t.Parallel()
	drawn := func(w, h int, at func(p, x, y int) float64) clip {
		c := newClip(w, h, "F25:1", "C420jpeg")
		picture := c.frame(func(p, x, y int) uint16 { return uint16(min(max(math.Round(128+at(p, x, y)), 0), 255)) })
		c.frames = []frame{picture, c.frame(func(_, _, _ int) uint16 { return 128 }), picture}
		return c
	}
	for _, qscale := range []int{4, 12} {
		// A block has one frequency by its column, and a level by its row.
		encoded(t, drawn(8*64, 8*42, func(_, x, y int) float64 {
			wave := func(f, i int) float64 {
				return math.Cos(float64((2*(i%8)+1)*f)*math.Pi/16) / math.Sqrt(float64(8-4*min(f, 1)))
			}
			return (float64(y/8) + 1.3) * float64(2*qscale) * wave(x/64, x) * wave(x/8%8, y)
		}), fmt.Sprint("--qscale ", qscale))
	}
	encoded(t, drawn(16*64, 16, func(p, x, y int) float64 {
		pattern, block := x/8, 3+p
		if p == 0 {
			pattern, block = x/16, y/8*2+x/8%2
		}
		return float64(pattern >> block & 1 * (x%2*60 - 30))
	}), "")
	encoded(t, drawn(16*72, 16*70, func(p, x, y int) float64 { // each row skips one more macroblock
		if p == 0 && x/16 == y/16+1 {
			return 50
		}
		return 0
	}), "")
}

func TestEncodeTakesNoMoreBitsThanFFmpeg(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.command("run convert -o in.y4m --frames 0:12").wait(0)
	in := parseY4M(t, f.read("in.y4m"))
	f.tool("ffmpeg", "-v", "error", "-i", "in.y4m", "-c:v", "mpeg2video", "-qscale:v", "6", "-g", "12", "-bf", "0", "theirs.m2v")
	stream, ours := encoded(t, in, "--qscale 6")
	theirs, lead := f.decode("theirs.m2v"), 0.0
	for frame := range in.frames {
		lead += closeness(ours, in, frame) - closeness(theirs, in, frame)
	}
	if size := len(f.read("theirs.m2v")); lead < 0 || len(stream) > size {
		t.Errorf("it takes %d bytes against %d, and leads by %.2f dB", len(stream), size, lead/12)
	}
}

func TestEncodeHeaders(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		w, h       int
		tags, want string
	}{
		{720, 576, "F25:1 A64:45 C420mpeg2", "Main,720,576,16:9,8,25/1"},
		{704, 480, "F2997:100 A10:11 C420", "Main,704,480,4:3,8,30000/1001"},
		{720, 576, "F50:1 A0:0 C420paldv", "Main,720,576,5:4,6,50/1"},
		{1920, 1080, "F24000:1001 C420jpeg", "Main,1920,1080,16:9,4,24000/1001"},
		{720, 576, "F25:1 A221:125 C420mpeg2", "Main,720,576,221:100,8,25/1"},
		{64, 64, "F15:1 Cmono XCOLORRANGE=LIMITED", "Main,64,64,1:1,8,15/1"},
	} {
		f, in := newFolder(t), newClip(c.w, c.h, strings.Fields(c.tags)...)
		in.frames = []frame{in.frame(func(_, _, _ int) uint16 { return 90 })}
		p := f.command("run encode - -o out.m2v --on cpu").piping(bytes.NewReader(in.y4m()))
		outside := strings.Contains(c.want, "221:100") || strings.HasSuffix(c.want, "15/1")
		if p.wait(0); strings.Contains(p.stderr.String(), "hardware may not") != outside {
			t.Errorf("%s draws the note %q", c.tags, &p.stderr)
		}
		got := f.tool("ffprobe", "-v", "error", "-f", "mpegvideo", "-show_entries", "stream=profile,level,width,height,display_aspect_ratio,r_frame_rate", "-of", "csv=p=0", "out.m2v")
		if !bytes.HasPrefix(got, []byte(c.want)) {
			t.Errorf("%s gives %s, want %s", c.tags, got, c.want)
		}
	}
}

func TestEncodeKeepsColourTags(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.tool("ffmpeg", "-v", "error", "-f", "lavfi", "-i", "testsrc2=64x48:d=0.2", "-vf", "setparams=color_primaries=bt470bg:color_trc=bt709:colorspace=smpte170m", "-c:v", "ffv1", "in.mkv")
	f.command("run encode in.mkv -o out.m2v -o reconstruction=r.y4m").succeeds()
	got := f.tool("ffprobe", "-v", "error", "-show_entries", "stream=color_space,color_transfer,color_primaries", "-of", "csv=p=0", "out.m2v")
	if !bytes.HasPrefix(got, []byte("smpte170m,bt709,bt470bg")) || !reflect.DeepEqual(f.decode("out.m2v").frames, parseY4M(t, f.read("r.y4m")).frames) {
		t.Errorf("the stream has the colours %s, or other frames", got)
	}
}

func TestEncodeScalesFullRange(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), newClip(32, 16, "F25:1", "C420jpeg", "XCOLORRANGE=FULL")
	sides := func(luma, chroma [2]uint16) []frame {
		return []frame{in.frame(func(p, x, _ int) uint16 { return [...]uint16{luma[x/16], chroma[x/8%2]}[min(p, 1)] })}
	}
	in.frames = sides([2]uint16{0, 255}, [2]uint16{128, 255})
	f.write("in.y4m", in.y4m())
	p := f.command("run encode in.y4m -o out.m2v")
	if p.wait(0); !strings.Contains(p.stderr.String(), "--keep-range") || !reflect.DeepEqual(f.decode("out.m2v").frames, sides([2]uint16{16, 235}, [2]uint16{128, 240})) {
		t.Errorf("the samples are not scaled, or it does not say so: %s", &p.stderr)
	}
	if _, kept := encoded(t, in, "--keep-range"); !reflect.DeepEqual(kept.frames, in.frames) {
		t.Error("--keep-range changes the samples")
	}
}

func TestEncodeIgnoresThePlan(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), cutting(4).shoot(210, 130, 7, 1, "F24:1", "C420jpeg").noisy(3)
	f.write("in.y4m", in.y4m())
	whole, own := encoded(t, in, "--gop 3 --threads 1")
	some, _ := encoded(t, in.part(part{2, 6, 50, 30, 86, 42}), "--gop 3")
	rest, _ := encoded(t, in.part(part{5, 7, 210, 130, 0, 0}), "--gop 3")
	for _, input := range []string{"in.y4m", "-"} {
		for flags, want := range map[string][]byte{"--threads 5 --memory least": whole, "--frames 2:6 --region 50x30+86+42": some, "--frames 5:99": rest} {
			if f.inLeastMemory(in.y4m(), "run encode %s -o out.m2v --gop 3 --on cpu %s", input, flags); !bytes.Equal(f.read("out.m2v"), want) {
				t.Errorf("%s %s gives other bytes", input, flags)
			}
		}
	}
	f.command("run encode in.y4m -o late.m2v --frames 7:").fails(exitUsage, "--frames", "ends after 7 frames")
	f.command("run encode - -o late.m2v --frames 7:").piping(bytes.NewReader(in.y4m())).fails(exitFailed, "ends after 7 frames")
	split := parseY4M(t, f.command("run encode in.y4m -o split=- --gop 3 --on cpu").succeeds())
	if !reflect.DeepEqual(split.part(part{0, 7, 210, 130, 0, 0}).frames, in.frames) || !reflect.DeepEqual(split.part(part{0, 7, 210, 130, 210, 0}).frames, own.frames) {
		t.Error("split is not the input beside the reconstruction")
	}
	if !testing.Short() {
		if f.command("run encode in.y4m -o out.m2v --gop 3 --on %s", pocl).wait(0); !bytes.Equal(f.read("out.m2v"), whole) {
			t.Error("OpenCL gives other bytes")
		}
	}
}

// A still makes so few bytes that many frames pass for each write of the stream.
func TestEncodeHoldsFewFrames(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), panning(0, 0).shoot(320, 240, 1, 1, "F25:1", "C420jpeg")
	peak := func(frames int) int {
		for len(in.frames) < frames {
			in.frames = append(in.frames, in.frames[0])
		}
		f.write("in.y4m", in.y4m())
		f.command("run encode in.y4m -o out.m2v -o reconstruction=/dev/null --gop 500 --threads 1 --on cpu --report report.json").succeeds()
		var r monitor.Report
		if f.check(json.Unmarshal(f.read("report.json"), &r)); r.Frames != frames {
			t.Errorf("the report counts %d frames, want %d", r.Frames, frames)
		}
		return r.PeakBytes
	}
	if short, long := peak(60), peak(400); long > 2*short {
		t.Errorf("60 frames take %d bytes, and 400 take %d", short, long)
	}
}

func TestEncodeRefuses(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for tags, remedy := range map[string]string{
		"C422": "-pix_fmt yuv420p", "C420p10": "-pix_fmt yuv420p", "C444alpha": "-pix_fmt yuv420p", "It": "bwdif", "F17:1": "interpolate", "A3:1": "--size 48x16",
	} {
		f.write("in.y4m", panning(0, 0).shoot(16, 16, 1, 1, tags).y4m())
		f.command("run encode in.y4m -o out.m2v").fails(exitFailed, remedy)
	}
	f.write("in.y4m", panning(0, 0).shoot(4096, 2, 1, 1, "C420").y4m())
	f.command("run encode in.y4m -o out.m2v").fails(exitFailed, "4,096", "scale")
	for _, flags := range []string{"--qscale 0", "--qscale 32", "--gop 0", "--search 129"} {
		f.command("run encode %s", flags).fails(exitUsage, flags[:5])
	}
	f.command("run encode -o out.y4m").fails(exitUsage, "write a .m2v file")
	f.command("run convert -o out.m2v").fails(exitUsage, "encode")
	f.holds("in.y4m")
}
