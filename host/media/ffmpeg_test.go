package media_test

import (
	"bytes"
	"errors"
	"fmt"
	"image/png"
	"math"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
)

// slow marks a test that starts ffmpeg many times.
func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it starts ffmpeg many times")
	}
}

func ffmpeg(t *testing.T, format string, args ...any) []byte {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "ffmpeg", strings.Fields("-v error -nostdin -y "+fmt.Sprintf(format, args...))...)
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	must(t, err)
	return out
}

const testCard = "-f lavfi -i testsrc2=s=96x64:r=25:d=2"

func TestDecodeKeepsSamples(t *testing.T) {
	slow(t)
	t.Chdir(t.TempDir())
	// The frames come at uneven times, some of them closer than the nominal rate.
	const uneven = "settb=1/1000,setpts=if(lt(N\\,20)\\,N*40\\,if(lt(N\\,30)\\,800+(N-20)*3\\,N*200))"
	for _, pixels := range []string{"yuv420p", "yuv420p10le", "yuv422p12le", "yuva444p", "gray16le"} {
		ffmpeg(t, "%s -vf scale=33:17,%s -fps_mode passthrough -enc_time_base 1/1000 -pix_fmt %s -c:v ffv1 a.mkv", testCard, uneven, pixels)
		must(t, convert(t.Context(), media.Options{}, "a.mkv", "a.yuv"))
		wantBytes(t, get(t, "a.yuv"), ffmpeg(t, "-i a.mkv -vf setpts=N/25/TB -fps_mode passthrough -f rawvideo -"))
		if n := mustLoad(t, "a.mkv").View(0).Box[2].Len(); n != 50 {
			t.Errorf("%s: got %d frames of 50", pixels, n)
		}
	}
}

func TestNamesStayNames(t *testing.T) {
	slow(t)
	t.Chdir(t.TempDir())
	clip := synth.New(32, 32, 2)
	for _, name := range []string{"-y.mkv", "concat:a|b.mkv", "pipe:1.MKV", "f%03d.mkv", "it's [a] *.mkv"} {
		must(t, store(t, clip, name))
		checkRegions(t, clip, mustLoad(t, name))
		must(t, os.Rename(name, "inner.mkv"))
		wantFiles(t, "inner.mkv")
	}
	must(t, store(t, clip, "inner.ts"))
	dir, err := os.Getwd()
	must(t, err)
	for name, text := range map[string]string{
		"list.mp4":  "ffconcat version 1.0\nfile inner.mkv\n",
		"list.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n" + dir + "/inner.ts\n#EXT-X-ENDLIST\n",
	} {
		if _, _, err := load(t, put(t, name, []byte(text)), media.Options{}); err == nil {
			t.Errorf("the playlist %s was followed", name)
		}
	}
}

func TestDecodeRefusals(t *testing.T) {
	t.Chdir(t.TempDir())
	first := ffmpeg(t, "%s -f h264 -", testCard)
	for want, data := range map[string][]byte{
		"changes from 96x64 yuv420p to 64x64 yuv420p": slices.Concat(first, ffmpeg(t, "%s -s 64x64 -f h264 -", testCard)),
		"changes from 96x64 yuv420p to 96x64 yuv444p": slices.Concat(first, ffmpeg(t, "%s -pix_fmt yuv444p -f h264 -", testCard)),
		"no video stream":         ffmpeg(t, "-f lavfi -i sine=d=0.1 -c:a flac -f matroska -"),
		"cannot read it as video": []byte("some text"),
	} {
		_, _, err := load(t, put(t, "a.mp4", data), media.Options{Salvage: true})
		wantError(t, err, want)
	}
	programs := t.TempDir()
	t.Setenv("PATH", programs)
	_, _, err := load(t, "a.mp4", media.Options{})
	wantError(t, err, "needs ffmpeg")
	wantError(t, store(t, synth.New(16, 16, 1), "b.mp4"), "needs ffmpeg")
	for _, program := range []string{"ffmpeg", "ffprobe"} { // as version 4 answers
		script := "#!/bin/sh\necho \"[error] Unrecognized option 'fps_mode'.\" >&2\nexit 1\n"
		if err := os.WriteFile(programs+"/"+program, []byte(script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	_, _, err = load(t, "a.mp4", media.Options{})
	wantError(t, err, "older than version 5.1")
}

func TestDamagedRecording(t *testing.T) {
	slow(t)
	t.Chdir(t.TempDir())
	ffmpeg(t, "%s -s 320x240 -threads 1 -movflags faststart whole.mp4", testCard)
	whole := mustLoad(t, "whole.mp4").View(0)
	for _, ext := range []string{"mp4", "mkv", "flv"} {
		ffmpeg(t, "-i whole.mp4 -c copy -movflags faststart a.%s", ext)
		data := get(t, "a."+ext)
		path := put(t, "a."+ext, data[:len(data)*2/3])
		_, _, err := load(t, path, media.Options{})
		wantError(t, err, "--salvage")
		m, note, err := load(t, path, media.Options{Salvage: true})
		must(t, err)
		wantError(t, errors.New(note), "kept the frames that decode")
		kept := m.View(0)
		if n := kept.Box[2].Len(); n < 20 || n >= 50 {
			t.Errorf("%s: kept %d frames of 50", ext, n)
		}
		for i, frame := range slices.Collect(slices.Chunk(kept.Data, kept.Stride[2])) {
			if !slices.ContainsFunc(slices.Collect(slices.Chunk(whole.Data, whole.Stride[2])), func(f []byte) bool { return bytes.Equal(f, frame) }) {
				t.Errorf("%s: frame %d is not one of the recording's", ext, i)
			}
		}
	}
}

func psnr(a, b []byte) float64 {
	var sum float64
	for i := range a {
		d := float64(a[i]) - float64(b[i])
		sum += d * d
	}
	return 10 * math.Log10(255*255*float64(len(a))/sum)
}

func TestEncode(t *testing.T) {
	slow(t)
	t.Chdir(t.TempDir())
	for _, clip := range []*synth.Clip{synth.New(96, 64, 5), synth.New(97, 63, 5)} {
		want := new(media.Memory)
		must(t, pump(t.Context(), clip, want))
		for ext, least := range map[string]float64{"mkv": math.Inf(1), "avi": math.Inf(1), "nut": math.Inf(1), "mp4": 38, "mov": 38, "ts": 38, "264": 38, "webm": 38} {
			must(t, store(t, clip, "a."+ext))
			got := mustLoad(t, "a."+ext).View(0)
			if !slices.Equal(got.Box, want.View(0).Box) {
				t.Fatalf("%s: got %v, want %v", ext, got.Box, want.View(0).Box)
			}
			if db := psnr(got.Data, want.View(0).Data); db < least {
				t.Errorf("%s: the PSNR is %.1f dB", ext, db)
			}
		}
	}
}

func TestEncodeKeepsTags(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, size := range []struct{ width, samples int }{{16, 384}, {15, 368}} {
		data := y4m(fmt.Sprintf("W%d H16 F30000:1001 Im A4:3 C420jpeg XCOLORRANGE=FULL X%0200d", size.width, 0), size.samples, 8, " Itpp", " I1pp")
		for path, least := range map[string]float64{"a.mkv": math.Inf(1), "a.mp4": 32} {
			must(t, convert(t.Context(), media.Options{}, piped(t, data), path))
			got := mustLoad(t, path)
			for _, tag := range []string{"F30000:1001", "A4:3", "XCOLORRANGE=FULL"} {
				if !slices.Contains(got.Layout().Tags, tag) {
					t.Errorf("%s, %d wide: %s is not among %q", path, size.width, tag, got.Layout().Tags)
				}
			}
			if db := psnr(got.View(0).Data, mustLoad(t, piped(t, data)).View(0).Data); db < least {
				t.Errorf("%s, %d wide: the PSNR is %.1f dB", path, size.width, db)
			}
		}
	}
}

func TestFFmpegReadsChecksums(t *testing.T) {
	t.Chdir(t.TempDir())
	l := mustLoad(t, piped(t, y4m("W2 H2 Cmono", 4, 8, " XSUM=0123456789abcdef"))).Layout()
	must(t, store(t, media.NewMemory(l), "a.y4m"))
	wantBytes(t, ffmpeg(t, "-i a.y4m -f rawvideo -"), make([]byte, 4))
}

func TestPNGMatchesFFmpeg(t *testing.T) {
	slow(t)
	t.Chdir(t.TempDir())
	for _, format := range []string{"yuv444p", "yuvj444p", "yuv420p", "yuva444p", "yuv444p10le", "gray", "gray12le"} {
		ffmpeg(t, "-f lavfi -i testsrc2=s=96x64,format=rgba,geq=r='r(X,Y)':g='g(X,Y)':b='b(X,Y)':a=255-X -frames:v 1 -pix_fmt %s -strict -1 a.y4m", format)
		must(t, convert(t.Context(), media.Options{}, "a.y4m", "a.PNG"))
		const rgba = "-sws_flags neighbor+accurate_rnd+full_chroma_int -pix_fmt rgba -f rawvideo -"
		if db := psnr(ffmpeg(t, "-i a.PNG %s", rgba), ffmpeg(t, "-i a.y4m %s", rgba)); db < 48 {
			t.Errorf("%s: the PSNR is %.1f dB", format, db)
		}
	}
}

func TestNumberedPNGs(t *testing.T) {
	t.Chdir(t.TempDir())
	data := y4m("W3 H2 Cmono", 6, 8, "", "", "")
	wantError(t, convert(t.Context(), media.Options{}, piped(t, data), "f.png"), "f%04d.png")
	must(t, convert(t.Context(), media.Options{}, piped(t, data), "100% f%03d.png"))
	wantFiles(t, "100% f000.png", "100% f001.png", "100% f002.png")
	last, err := png.Decode(bytes.NewReader(get(t, "100% f002.png")))
	must(t, err)
	if level, _, _, _ := last.At(2, 1).RGBA(); byte(level) != data[len(data)-1] {
		t.Errorf("the last pixel is %d, want %d", byte(level), data[len(data)-1])
	}
	must(t, store(t, media.NewMemory(stream.Single(stream.Array(stream.U16, 5, 7))), "array.png"))
	if c, err := png.DecodeConfig(bytes.NewReader(get(t, "array.png"))); err != nil || c.Width != 5 || c.Height != 7 {
		t.Errorf("got %+v, %v", c, err)
	}
}
