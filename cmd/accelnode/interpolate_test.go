package main

import (
	"bytes"
	"math"
	"reflect"
	"testing"
)

func interpolated(t *testing.T, in clip, flags string) clip {
	t.Helper()
	return parseY4M(t, newFolder(t).command("run interpolate - -o - --on cpu %s", flags).piping(bytes.NewReader(in.y4m())).succeeds())
}

// closeness returns the least PSNR of the planes of one frame of two clips.
func closeness(a, b clip, frame int) float64 {
	worst := 0.0
	for i, p := range a.frames[frame].planes {
		sum := 0.0
		for at, v := range p.pix {
			sum += math.Pow(float64(v)-float64(b.frames[frame].planes[i].pix[at]), 2)
		}
		worst = max(worst, sum/float64(len(p.pix)))
	}
	return 10 * math.Log10(math.Pow(4, float64(a.depth))/worst)
}

// covering is a bright disc that moves across a dark, still background.
func covering(t float64, p int, x, y float64) float64 {
	if x -= 10 * t; math.Hypot(x-70, y-55) < 35 {
		return 0.5 + terrain(p+5, x, y)/2
	}
	return terrain(p, x+10*t, y)/2 - 0.5
}

// Whole frames are scored, so the blocks at the edges count.
func TestInterpolateRestoresFrames(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		scene         footage
		chroma, flags string
		least         float64
	}{
		"pan":       {panning(7.3, -4.1), "420jpeg", "", 38},
		"deep":      {panning(-5, 2), "422p16", "--block 8", 38},
		"alpha":     {panning(3, 6), "444alpha", "", 38},
		"narrow":    {panning(0, 5), "411", "--block 8", 38},
		"fade":      {fading, "mono12", "", 38},
		"occlusion": {covering, "mono", "", 38},
		"still":     {panning(0, 0), "420p10", "", math.Inf(1)},
	} {
		got := interpolated(t, c.scene.shoot(203, 117, 3, 1, "F24:1", "C"+c.chroma), "--fps 60 "+c.flags)
		want := c.scene.shoot(203, 117, 5, 0.4, "F60:1", "C"+c.chroma)
		for frame := range want.frames {
			if score := closeness(got, want, frame); score < c.least {
				t.Errorf("%s: frame %d has %.1f dB, want %g", name, frame, score, c.least)
			}
		}
	}
}

func TestInterpolateKeepsTime(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		from, flags, to  string
		take, give       int
		frames, produced int
	}{
		{"F25:1", "", "F50:1", 1, 2, 1, 2},
		{"F24000:1001", "--fps 60", "F60:1", 400, 1001, 401, 1004},
		{"F24000:1001", "--fps 59.94", "F60000:1001", 2, 5, 5, 13},
		{"F30:1", "--factor 2.5", "F75:1", 2, 5, 4, 10},
		{"F60:1", "--fps 50/2", "F25:1", 12, 5, 14, 6},
		{"F60:1", "--factor 1/3", "F20:1", 3, 1, 7, 3},
	} {
		in := panning(1, 0).shoot(9, 5, c.frames, 1, c.from, "Cmono")
		got := interpolated(t, in, c.flags)
		if len(got.frames) != c.produced || got.tags[0] != c.to {
			t.Fatalf("%s %s gives %d frames at %s, want %d at %s", c.from, c.flags, len(got.frames), got.tags[0], c.produced, c.to)
		}
		for n := 0; n*c.give < c.produced; n++ {
			if !reflect.DeepEqual(got.frames[n*c.give], in.frames[n*c.take]) {
				t.Errorf("%s %s changes frame %d", c.from, c.flags, n*c.take)
			}
		}
	}
}

func TestInterpolateRepeatsWhereMotionIsLost(t *testing.T) {
	t.Parallel()
	for name, scene := range map[string]footage{"a cut": cutting(1), "a pan beyond the search": panning(70, 0)} {
		in := scene.shoot(200, 120, 2, 1, "F25:1", "C420jpeg")
		want := newClip(200, 120, "F75:1", "C420jpeg")
		for n := range 6 {
			want.frames = append(want.frames, in.frames[n/3])
		}
		sameClip(t, name, interpolated(t, in, "--factor 3 --search 16"), want)
	}
}

func TestInterpolateSplit(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), panning(4, 0).shoot(64, 32, 2, 1, "F25:1", "C420jpeg")
	f.command("run interpolate - -o out.y4m -o split=split.y4m").piping(bytes.NewReader(in.y4m())).succeeds()
	split := parseY4M(t, f.read("split.y4m"))
	sameClip(t, "the right side", split.part(part{0, 4, 64, 32, 64, 0}), parseY4M(t, f.read("out.y4m")))
	if left := split.part(part{0, 4, 64, 32, 0, 0}); !reflect.DeepEqual(left.frames, []frame{in.frames[0], in.frames[0], in.frames[1], in.frames[1]}) {
		t.Error("the left side is not each old frame twice")
	}
}

func TestMotionJobsRefuse(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("fields.y4m", generate("flat", 16, 16, 2, "420jpeg").y4m())
	for _, job := range []string{"motion", "interpolate"} {
		f.command("run %s fields.y4m -o out.npy", job).fails(exitFailed, job+".star:", "interlaced", "bwdif")
		f.command("run %s --block 4", job).fails(exitUsage, "--block", "8 or 16")
		f.command("run %s --search 513", job).fails(exitUsage, "--search", "1 to 512")
	}
	for _, flags := range []string{"--fps 0", "--fps -24", "--fps fast", "--fps 30/0", "--factor 5000", "--factor 1.00000000001", "--fps 60 --factor 2"} {
		f.command("run interpolate %s", flags).fails(exitUsage, flags[:5])
	}
}
