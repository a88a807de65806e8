package media_test

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/media"
)

func TestPicturesMatchPillow(t *testing.T) {
	t.Chdir(t.TempDir())
	python(t, `from PIL import Image, ImageOps
rng = np.random.default_rng(1)
def save(m, name, mode, **options):
    m.save(name, **options)
    np.save(name + ".want", np.array(ImageOps.exif_transpose(Image.open(name)).convert(mode)))
noise = Image.fromarray(rng.integers(0, 256, (13, 19, 4), np.uint8))
smooth = noise.convert("RGB").resize((75, 49), Image.BICUBIC)
for ext in "png", "tif":
    for mode, becomes in ("L", "L"), ("1", "L"), ("RGB", "RGB"), ("RGBA", "RGBA"):
        save(noise.convert(mode), mode + "." + ext, becomes)
    save(smooth.convert("P"), "P." + ext, "RGB")
    save(smooth.convert("RGBA"), "opaque." + ext, "RGBA")
save(noise.convert("LA"), "LA.png", "RGBA")
save(smooth.convert("P"), "clear.png", "RGBA", transparency=bytes(range(100)))
save(noise, "lzw.tif", "RGBA", compression="tiff_lzw")
for name, mode, becomes in ("grey", "L", "L"), ("cmyk", "CMYK", "RGB"):
    save(smooth.convert(mode), name + ".jpg", becomes)
for n in range(3):
    save(smooth, f"sampling{n}.jpg", "RGB", subsampling=n, progressive=n == 1)
for n in range(1, 9):
    exif = Image.Exif()
    exif[274] = n
    save(smooth, f"turn{n}.jpg", "RGB", exif=exif)
    save(smooth, f"turn{n}.png", "RGB", exif=exif)
smooth.save("turn.tif", tiffinfo={274: 6})
np.save("turn.tif.want", np.rot90(np.array(smooth), -1))
pages = [smooth.rotate(40 * n) for n in range(3)]
pages[0].save("stack.tiff", save_all=True, append_images=pages[1:])
np.save("stack.tiff.want", np.stack([np.array(p) for p in pages]))`)
	names, err := filepath.Glob("*.want.npy")
	must(t, err)
	for i, name := range names {
		names[i] = strings.TrimSuffix(name, ".want.npy")
		must(t, convert(t.Context(), media.Options{}, names[i], names[i]+".npy", names[i]+"-%d.png", names[i]+"-%d.tif"))
		checkRegions(t, open(t, names[i]).Source(), mustLoad(t, names[i]))
	}
	must(t, convert(t.Context(), media.Options{}, "turn1.png", "out.JPEG"))
	python(t, `from PIL import Image
assert len(sys.argv) > 30
for name in sys.argv[1:]:
    got, want = np.load(name + ".npy"), np.load(name + ".want.npy")
    assert got.shape == want.shape and abs(got - want.astype(int)).max() <= (4 if "jpg" in name else 0), name
    for ext in "png", "tif":
        assert np.array_equal(np.array(Image.open(f"{name}-0.{ext}")), got[0] if got.ndim == 4 else got), name
assert abs(np.array(Image.open("out.JPEG")) - np.load("turn1.png.npy").astype(int)).mean() < 8`, names...)
}

func TestDeepPicturesMatchFFmpeg(t *testing.T) {
	t.Chdir(t.TempDir())
	put(t, "noise", y4m("", 4*7*5, 16, ""))
	for _, format := range []string{"gray16", "rgb48", "rgba64"} {
		ffmpeg(t, "-y -f rawvideo -s 7x5 -pix_fmt %[1]sle -i noise -frames 1 a.png -frames 1 a.tiff -frames 1 -f rawvideo want", format)
		for from, to := range map[string]string{"a.png": "b.tiff", "a.tiff": "b.png"} {
			must(t, convert(t.Context(), media.Options{}, from, "b.npy", to))
			wantBytes(t, mustLoad(t, "b.npy").View(0).Data, get(t, "want"))
			wantBytes(t, ffmpeg(t, "-i %s -f rawvideo -pix_fmt %sle -", to, format), get(t, "want"))
		}
	}
}

func TestRGBBecomesYUV(t *testing.T) {
	t.Chdir(t.TempDir())
	for rgb, yuv := range map[string]string{"rgb24": "yuv444p", "rgba": "yuva444p", "rgb48be": "yuv444p16le"} {
		ffmpeg(t, "-y -f lavfi -i testsrc=64x48 -frames 1 -pix_fmt %s a.png", rgb)
		must(t, convert(t.Context(), media.Options{}, "a.png", "a.y4m"))
		const raw = "-f rawvideo -pix_fmt yuva444p -"
		if db := psnr(ffmpeg(t, "-i a.y4m %s", raw), ffmpeg(t, "-i a.png -vf format=%s %s", yuv, raw)); db < 50 {
			t.Errorf("%s differs from FFmpeg's conversion by %.1f dB", rgb, db)
		}
	}
}

func TestNumberedInput(t *testing.T) {
	t.Chdir(t.TempDir())
	want := ffmpeg(t, "-f lavfi -i testsrc=32x24 -frames 12 -start_number 3 f%%02d.png -frames 12 -f rawvideo -")
	put(t, "f003.png", nil) // which the pattern does not make
	must(t, convert(t.Context(), media.Options{}, "f%02d.png", "a.npy"))
	wantBytes(t, mustLoad(t, "a.npy").View(0).Data, want)
	checkRegions(t, open(t, "f%02d.png").Source(), mustLoad(t, "f%02d.png"))
	wantError(t, convert(t.Context(), media.Options{}, "f%02d.png", "f%02d.png"), "the same file as the input")

	in := open(t, "f%02d.png")
	ffmpeg(t, "-y -f lavfi -i testsrc=32x20 -frames 1 f07.png")
	wantError(t, in.Check(), "f07.png: the file changed")
	wantError(t, convert(t.Context(), media.Options{}, "f%02d.png", "a.npy"), "f07.png: it is 32x20 8-bit RGB, but the first frame is 32x24")
	must(t, os.Remove("f07.png"))
	wantError(t, convert(t.Context(), media.Options{}, "f%02d.png", "a.npy"), "f07.png is missing")
	wantError(t, convert(t.Context(), media.Options{}, "g%d.png", "a.npy"), "no file has such a name")
}

func TestAnimatedPNGIsAVideo(t *testing.T) {
	t.Chdir(t.TempDir())
	ffmpeg(t, "-f lavfi -i testsrc=32x24 -frames 3 -f apng a.png")
	if got := mustLoad(t, "a.png").Layout().Members[0].Type; got.Outer().Size != 3 {
		t.Errorf("it is read as %v", got)
	}
}

func TestBadPictures(t *testing.T) {
	t.Chdir(t.TempDir())
	ffmpeg(t, "-f lavfi -i testsrc=32x24,format=rgba,colorchannelmixer=aa=0.5 -frames 1 a.png -frames 1 a.jpg -frames 1 -pix_fmt rgb24 a.tif")
	huge := get(t, "a.png")
	copy(huge[16:], "\x00\x00\x7f\x00\x00\x00\x7f\x00")
	binary.BigEndian.PutUint32(huge[29:], crc32.ChecksumIEEE(huge[12:29]))
	planar := get(t, "a.tif") // its ResolutionUnit of 2 becomes a PlanarConfiguration
	copy(planar[strings.Index(string(planar), "\x28\x01\x03\x00"):], "\x1c")
	cases := map[string][]byte{"past the limit": huge, "not a PNG, JPEG or TIFF": []byte("GIF89a"), "separate planes": planar}
	for i, name := range []string{"a.png", "a.jpg", "a.tif"} {
		data := get(t, name)
		cases[[]string{"cannot decode it", "decode it", "truncated"}[i]] = slices.Clone(data[:len(data)*3/4])
	}
	for want, data := range cases {
		_, _, err := load(t, put(t, fmt.Sprint(len(want), ".png"), data), media.Options{})
		wantError(t, err, want)
	}
	wantError(t, convert(t.Context(), media.Options{}, "a.png", "b.jpg"), "JPEG cannot hold transparency")
}
