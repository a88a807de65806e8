package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// tool runs another program in the folder, where it can also call accelnode.
func (f folder) tool(name string, args ...string) []byte {
	f.t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(f.t.Context(), name, args...)
	cmd.Dir, cmd.Stderr = f.dir, &stderr
	cmd.Env = slices.Concat(os.Environ(), environment(filepath.Dir(binary)), []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")})
	out, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("%s %q: %v\n%s", name, args, err, &stderr)
	}
	return out
}

// expression writes e.star, which returns an expression of its inputs.
func (f folder) expression(inputs, text string) {
	f.write("e.star", fmt.Appendf(nil, "def main(%s):\n    return %s\n", inputs, text))
}

func TestArithmeticEqualsNumPy(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	program, err := filepath.Abs("testdata/arithmetic.py")
	f.check(err)
	f.tool("/usr/bin/python3", program, binary)
}

func progressive(c clip) clip {
	c.tags = slices.Clone(c.tags)
	c.tags[slices.Index(c.tags, "It")] = "Ip"
	return c
}

func TestRearrangedVideoEqualsFFmpeg(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", progressive(generate("noise", 76, 44, 6, "420p10")).y4m())
	for _, c := range []struct{ script, filter, tag string }{
		{`crop(v, x = (6, 47), y = (2, -1), t = (1, 4))`, "trim=start_frame=1:end_frame=4,crop=41:41:6:2:exact=1", "A4:3"},
		{`flip(v, "x", "y", "t")`, "hflip,vflip,reverse", "Ip"},
		{`transpose(v)`, "transpose=cclock_flip", "A3:4"},
		{`decimate(v, t = 4)`, "framestep=4", "F7500:1001"},
		{`concatenate([v, flip(v, "x")], "x")`, "split[a][b];[b]hflip[c];[a][c]hstack", "A4:3"},
		{`concatenate([v, ~v])`, "split[a][b];[b]lut=c0=1023-val:c1=1023-val:c2=1023-val[c];[a][c]concat", "F30000:1001"},
		{`lookup(v, [i // 2 for i in range(1024)])`, "lut=c0=val/2:c1=val/2:c2=val/2", "C420p10"},
	} {
		f.expression("v", c.script)
		got := parseY4M(t, f.command("run e.star in.y4m -o - --on cpu").succeeds())
		var samples []byte
		for _, frame := range got.frames {
			samples = append(samples, got.samples(frame)...)
		}
		if want := f.tool("ffmpeg", "-v", "error", "-i", "in.y4m", "-filter_complex", c.filter, "-fps_mode", "passthrough", "-f", "rawvideo", "-"); !bytes.Equal(samples, want) {
			t.Errorf("%s differs from %s", c.script, c.filter)
		}
		if !slices.Contains(got.tags, c.tag) {
			t.Errorf("%s has the tags %q, without %s", c.script, got.tags, c.tag)
		}
	}
}

func TestAStillMaskAppliesToEveryFrameAndPlane(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	video, mask := generate("noise", 131, 37, 5, "420jpeg"), generate("noise", 131, 37, 1, "mono")
	f.write("in.y4m", video.y4m())
	f.write("mask.y4m", mask.y4m())
	f.expression("mask, v", "mask * v // 255")
	want := video
	want.frames = nil
	for _, old := range video.frames {
		masked := want.frame(func(i, x, y int) uint16 {
			p := old.planes[i]
			return p.at(x, y) * mask.frames[0].planes[0].at(x<<p.sx, y<<p.sy) / 255
		})
		masked.params = old.params
		want.frames = append(want.frames, masked)
	}
	sameClip(t, "from a file", parseY4M(t, f.command("run e.star mask.y4m in.y4m -o -").succeeds()), want)
	sameClip(t, "from a pipe", parseY4M(t, f.command("run e.star mask.y4m - -o -").piping(bytes.NewReader(video.y4m())).succeeds()), want)
}

func TestLookupJobKeepsTheDepth(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	in := generate("noise", 70, 10, 2, "422p10")
	f.write("in.y4m", in.y4m())
	f.tool("/usr/bin/python3", "-c", "import numpy; numpy.save('table', numpy.arange(1024) + 0.25)")
	sameClip(t, "the identity", parseY4M(t, f.command("run lookup in.y4m table.npy -o -").succeeds()), in)
}

func TestAnExpressionIsOneStageThatStoresNothingElse(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", progressive(generate("noise", 64, 64, 4, "mono")).y4m())
	f.write("e.star", []byte(`def main(v):
    moved = concatenate([decimate(transpose(flip(crop(v.y, x = (2, 62)), "x")), x = 2)] * 2, "x")
    d = moved - 128
    return cast(d * d + (moved - 128), "u8")
`))
	plan := string(f.command("plan e.star in.y4m -o out.npy --on cpu").succeeds())
	for _, want := range []string{"1. crop+flip+transpose+decimate+concatenate+evaluate\n", `"sub $0 128; mul #0 #0; add #1 #0; u8 #2"`, "2. write out\n"} {
		if !strings.Contains(plan, want) {
			t.Errorf("the plan lacks %q:\n%s", want, plan)
		}
	}
}

func TestALongExpressionIsSplit(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	in := generate("noise", 20, 10, 2, "mono")
	f.write("in.y4m", in.y4m())
	f.write("e.star", []byte(`def main(v):
    total = v
    for i in range(40):
        total += delay(v, by = 0)
    for i in range(300):
        total += 1
    return cast((total - 300) // 41, v)
`))
	sameClip(t, "the mean", parseY4M(t, f.command("run e.star in.y4m -o - --on cpu").succeeds()), in)
}

func TestMistakesInExpressions(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("in.y4m", generate("noise", 33, 20, 4, "420jpeg").y4m())
	for script, want := range map[string]string{
		`v < 3`:                              "call less(a, b)",
		`v.y >= v.y`:                         "call greater_equal(a, b)",
		`where(v == 3, v, 0)`:                "call equal(a, b)",
		`v + "1"`:                            "+: an operand is a string",
		`v.y + v.u`:                          "same subsampling",
		`v * v.u`:                            "same subsampling",
		`v + crop(v, x = (0, 8))`:            "differ along x",
		`v // 0`:                             "//: the divisor is zero",
		`v * 0.5 & 1`:                        "&: it takes integers",
		`cast(v, "byte")`:                    `there is no type "byte"`,
		`clamp(v, 9, 3)`:                     "exchange them",
		`crop(v, x = (1, 9))`:                "multiple of 2",
		`crop(v, y = (2, 8))`:                "multiple of 4",
		`crop(v, x = (0, 34))`:               "not a part of x",
		`crop(v, x = 4)`:                     "(start, stop)",
		`crop(v, z = (0, 4))`:                `no dimension "z"`,
		`flip(v, "x")`:                       "crop it to a multiple of 2",
		`transpose(v)`:                       "interlaced",
		`transpose(v, "x", "t")`:             "cannot run along t",
		`decimate(v, t = 0)`:                 "from 1",
		`concatenate([v, v.y])`:              "planes [y]",
		`concatenate([v, decimate(v, t=2)])`: "its rate is 15000:1001",
		`lookup(v, [1, None])`:               "only numbers",
		`to_rgb(v, matrix = "smpte9")`:       `one of ["bt2020" "bt601" "bt709"]`,
		`to_rgb(v + 1)`:                      "cast them",
		`to_rgb(v)`:                          "interlaced",
		`after(v, v + 1)`:                    "outputs of tasks",
	} {
		f.expression("v", script)
		f.command("run e.star in.y4m -o out.y4m").fails(exitFailed, "accelnode: e.star:2: ", want)
	}
	for _, script := range []string{"v + 1", "v * 0.5"} {
		f.expression("v", script)
		f.command("run e.star in.y4m -o out.y4m").fails(exitUsage, `cast(x, "u8")`)
	}
}
