package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/accelnode/accelnode/rm/monitor"
)

func TestScenesMatchNumPy(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.numpyIn(`rng = np.random.default_rng(1)
for name, shape in ("back", (40, 70, 3)), ("logo", (11, 37, 4)), ("film0", (9, 9, 4)), ("film1", (9, 9, 4)), ("grey", (6, 5)):
    Image.fromarray(rng.integers(0, 256, shape, "u1")).save(name + ".png")
np.save("path", np.array([[1.2, 30], [-3, 20.7], [66, 37]]))`)
	f.write("scene.star", []byte(`def main(back, logo, film, grey, path):
    layers = [
        place(logo, {5: (50, 35), 1: (-10, -4)}, z = 2),
        place(logo, [(3, 3), (4.4, 8)], z = 1, start = 1, stop = 5),
        place(film, (20, 9), z = 2, start = 2),
        place(grey, path, z = 3),
        place(shape((9, 7), "#10203080"), (18, 7), z = 2),
    ]
    return {"opaque": over(back, layers), "clear": over(layers, size = (70, 40), frames = 6)}
`))
	const scene = "run scene.star back.png logo.png film%d.png grey.png path.npy"
	f.command("%s -o opaque.npy -o clear=clear.npy", scene).succeeds()
	f.command("%s -o clear=part.npy --frames 2:4 --region 30x9+15+8 --threads 1", scene).succeeds()
	f.numpyIn(`def load(name):
    return np.array(Image.open(name + ".png").convert("RGBA")).astype(float)
def nearest(x):
    return np.floor(x + 0.5)
for name in "opaque", "clear":
    frames = []
    for t in range(6):
        layers = [(load("back"), (0, 0))] * (name == "opaque")
        layers += [(load("logo"), (3, 3) if t == 1 else (4, 8))] * (1 <= t < 5)
        layers += [(load("logo"), (np.interp(t, [1, 5], [-10, 50]), np.interp(t, [1, 5], [-4, 35])))]
        layers += [(load(f"film{t % 2}"), (20, 9))] * (2 <= t < 4)
        layers += [(np.full((7, 9, 4), [16.0, 32, 48, 128]), (18, 7)), (load("grey"), np.load("path.npy")[min(t, 2)])]
        canvas = np.zeros((140, 170, 4))
        for sprite, at in layers:
            x, y = nearest(np.array(at)).astype(int) + 50
            under, alpha = canvas[y:y + sprite.shape[0], x:x + sprite.shape[1]], sprite[..., 3:].copy()
            sprite[..., 3] = 255
            under[:] = nearest((sprite * alpha + under * (255 - alpha)) / 255)
        canvas[..., :3] = nearest(canvas[..., :3] * 255 / np.maximum(canvas[..., 3:], 1))
        frames.append(canvas[50:90, 50:120, :3 if name == "opaque" else 4])
    assert np.array_equal(np.load(name + ".npy"), frames), name
assert np.array_equal(np.load("part.npy"), np.load("clear.npy")[2:4, 8:17, 15:45])`)
}

func TestExampleScene(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const small = "run composite --size 161x90 --length 9 -o -"
	video := f.command(small).succeeds()
	header, frames, _ := bytes.Cut(video, []byte("\n"))
	if size := len("FRAME\n") + 3*161*90; !bytes.Contains(header, []byte("W161 H90")) || len(frames) != 9*size || bytes.Equal(frames[:size], frames[size:2*size]) {
		t.Errorf("the scene has the header %q and %d bytes, or does not move", header, len(frames))
	}
	if !bytes.Equal(f.command(small+" --threads 1 --memory 400KiB").succeeds(), video) {
		t.Error("a small budget changes the scene")
	}
	f.command("run composite --size 5x5 -o -").fails(2, "--size takes")
}

// A scene over a video leaves the rest of it alone, from a file and from a pipe.
func TestSceneOverVideo(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	frame := func(luma string) string { return "FRAME\n" + luma + "\x80\x80\x80\x80\x80\x80\x80\x80" }
	f.write("in.y4m", []byte("YUV4MPEG2 W4 H1 F30:1 C444\n"+frame("abcd")+frame("efgh")))
	f.write("a.star", []byte(`def main(video): return over(video, place(shape((1, 1), "#ffffff", depth = 10), {0: (0, 0), 9: (9, 0)}))`))
	want := "YUV4MPEG2 W4 H1 F30:1 C444 XCOLORRANGE=LIMITED\n" + frame("\xebbcd") + frame("e\xebgh")
	for _, p := range []*process{f.command("run a.star in.y4m -o -"), f.command("run a.star - -o -").piping(bytes.NewReader(f.read("in.y4m")))} {
		if got := string(p.succeeds()); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAbsentLayersCostNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("a.star", []byte(`def main(*, layers = 1, x = 0, stop = 4):
    dot = shape((16, 16), "#ff8000", corner = 8)
    return over([place(dot, (x + i * 9, i * 9), stop = stop) for i in range(layers)], size = (2048, 2048), frames = 4).a
`))
	cost := func(options string) (runs, peak int) {
		var r monitor.Report
		f.check(json.Unmarshal(f.command("run a.star -o /dev/null --report - --on cpu --threads 1 %s", options).succeeds(), &r))
		return r.Devices[0].Runs, r.PeakBytes
	}
	const plane = 2048 * 2048
	runs, peak := cost("")
	if manyRuns, manyPeak := cost("--layers 200"); manyRuns != runs || manyPeak > 5*plane {
		t.Errorf("200 layers take %d runs and %d bytes, and one takes %d and %d", manyRuns, manyPeak, runs, peak)
	}
	// One run paints the sprite.
	if briefRuns, _ := cost("--stop 1"); briefRuns-1 != (runs-1)/4 {
		t.Errorf("a layer in one frame of four takes %d runs, and in all of them %d", briefRuns, runs)
	}
	// Only the writer's own frame is left.
	if awayRuns, awayPeak := cost("--x 2048"); awayRuns != 0 || awayPeak > peak-plane {
		t.Errorf("a layer off the canvas takes %d runs and %d bytes, and on it %d and %d", awayRuns, awayPeak, runs, peak)
	}
}

func TestSceneMistakes(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for call, want := range map[string]string{
		`shape((4, 4), "red")`:                    `shape: "red" is not a colour`,
		`shape(4, "#ffffff")`:                     "give (width, height)",
		`over()`:                                  "over: it takes 1 to 4096 layers",
		`over(3)`:                                 "a sprite is a picture",
		`over(dot, frames = 0)`:                   "0 frames",
		`over(dot, size = (0, 5))`:                "the canvas is 0x5",
		`over(place(dot, []))`:                    "place: it needs a position",
		`over(place(dot, {0: 5}))`:                "give a point (x, y)",
		`over(place(dot, (1e9, 0)))`:              "past the limit",
		`over(place(dot, (0, 0), stop = 0))`:      "from frame 0 up to 0",
		`over(place(dot, (0, 0), z = "nearest"))`: "z takes a number",
	} {
		f.write("a.star", fmt.Appendf(nil, "def main():\n    dot = shape((4, 4), \"#ffffff\")\n    return %s\n", call))
		p := f.command("run a.star -o a.png")
		if err := p.Run(); err == nil || !bytes.Contains(p.stderr.Bytes(), []byte("a.star:3: ")) || !bytes.Contains(p.stderr.Bytes(), []byte(want)) {
			t.Errorf("%s gives %v and %q, want %q", call, err, &p.stderr, want)
		}
	}
}
