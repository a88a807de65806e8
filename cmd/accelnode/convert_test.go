package main

import (
	"bytes"
	"os/exec"
	"testing"
)

// numpyIn runs a Python program in the folder, with NumPy as np.
func (f folder) numpyIn(program string) {
	f.t.Helper()
	cmd := exec.CommandContext(f.t.Context(), "/usr/bin/python3", "-c", "import numpy as np\nfrom PIL import Image\n"+program)
	cmd.Dir = f.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("python3: %v\n%s", err, out)
	}
}

func TestConvert(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.numpyIn(`rng = np.random.default_rng(1)
for name, shape, dtype in [("sound", (5000, 2), "i2"), ("grey", (3, 20, 30), "u2"), ("rgb", (20, 30, 3), "u1"), ("film", (3, 200, 300, 4), "u1")]:
    np.save(name, rng.integers(0, np.iinfo(dtype).max, shape, dtype))
np.save("scalar", np.float16(1.5))
open("in.y4m", "wb").write(b"YUV4MPEG2 W4 H2 F25:1 C420jpeg\n" + b"".join(b"FRAME Xn=1\n" + bytes(range(t, t + 12)) for t in range(3)))`)
	for _, line := range []string{
		"sound.npy -o a.wav --rate 8000", "a.wav -o sound2.npy", "a.wav -o right.npy --slice 10:20,1:", "a.wav -o b.wav --frames 100:",
		"grey.npy -o grey.y4m --rate 30000/1001", "grey.y4m -o g%d.png", "g%d.png -o grey2.npy", "g1.png -o frame.npy --slice 2:4",
		"rgb.npy -o rgb.png", "rgb.png -o rgb2.npy -o g=green.npy", "rgb.npy -o part.tif --region 8x4+3+5", "rgb.png -o part.npy --slice 5:9,3:11,:",
		"rgb.npy -o blue.png --slice :,:,2:", "film.npy -o f%02d.png --frames 1: --memory 256KiB", "f%02d.png -o film2.npy",
		"in.y4m -o out.y4m -o y=y.npy -o v=v.npy", "scalar.npy -o scalar2.npy",
	} {
		f.command("run convert %s", line).succeeds()
	}
	f.write("seventh.star", []byte("def main(a): return a / 7"))
	f.command("run seventh.star scalar.npy -o seventh.npy").succeeds() // a float16 cannot hold it
	for _, name := range []string{"a.wav", "in.y4m", "film.npy"} {
		if !bytes.Equal(f.command("run convert - -o -").piping(bytes.NewReader(f.read(name))).succeeds(), f.read(name)) {
			t.Errorf("%s changes on its way through a pipe", name)
		}
	}
	f.numpyIn(`from scipy.io import wavfile
sound, grey, rgb, film = (np.load(name + ".npy") for name in ("sound", "grey", "rgb", "film"))
for name, want in {
    "sound2.npy": sound, "right.npy": sound[10:20, 1:], "grey2.npy": grey, "frame.npy": grey[1, 2:4], "rgb.png": rgb, "rgb2.npy": rgb,
    "green.npy": rgb[..., 1], "part.tif": rgb[5:9, 3:11], "part.npy": rgb[5:9, 3:11], "blue.png": rgb[..., 2], "f02.png": film[2],
    "film2.npy": film[1:], "v.npy": np.uint8([[[10, 11]], [[11, 12]], [[12, 13]]]), "scalar2.npy": np.float16(1.5),
    "seventh.npy": np.float32(1.5) / np.float32(7),
}.items():
    got = np.load(name) if name.endswith("npy") else np.array(Image.open(name))
    assert got.dtype == want.dtype and np.array_equal(got, want), name
rate, got = wavfile.read("b.wav")
assert rate == 8000 and np.array_equal(got, sound[100:]) and np.load("y.npy").shape == (3, 2, 4)
assert open("in.y4m", "rb").read() == open("out.y4m", "rb").read() and b" F30000:1001 " in open("grey.y4m", "rb").readline()`)

	f.command("run convert sound.npy -o x.wav").fails(2, "--rate")
	f.command("run convert sound.npy -o x.wav --rate 44.1").fails(2, "--rate takes")
	f.command("run convert in.y4m -o x.npy").fails(2, "-o y=PATH")
	f.command("run convert rgb.npy -o x.png --slice :,:,1:").fails(2, "1, 3 or 4 channels")
	f.command("run convert rgb.png -o u=x.npy").fails(2, "out, r, g, b")
}
