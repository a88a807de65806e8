//go:build !race

package main

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// noisy returns the clip with Gaussian noise, whose standard deviation is in 8-bit steps.
func (c clip) noisy(sigma float64) clip {
	out, r, top := newClip(c.w, c.h, c.tags...), rand.New(rand.NewPCG(5, 6)), float64(int(1)<<c.depth-1)
	for _, f := range c.frames {
		out.frames = append(out.frames, out.frame(func(p, x, y int) uint16 {
			return uint16(min(max(math.Round(float64(f.planes[p].at(x, y))+r.NormFloat64()*sigma*top/255), 0), top))
		}))
	}
	return out
}

func denoised(t *testing.T, in clip, flags string) clip {
	t.Helper()
	return parseY4M(t, newFolder(t).command("run denoise - -o - --on cpu %s", flags).piping(bytes.NewReader(in.y4m())).succeeds())
}

// Each frame is held to the same job without neighbours, so a ghost shows as a loss.
// Whole frames are scored, so the blocks at the edges count.
func TestDenoiseScenes(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]struct {
		scene  footage
		frames int
		gain   float64 // the least that neighbours add, in dB
	}{
		"a still":            {panning(0, 0), 5, 1.5},
		"a pan":              {panning(2.5, -1.25), 5, 1},
		"a cut":              {cutting(3), 6, 1},
		"an occlusion":       {covering, 5, 0.5},
		"a fade":             {fading, 4, -0.3},
		"a pan out of range": {panning(90, 0), 4, -0.1},
		"one frame":          {panning(0, 0), 1, 0},
	} {
		clean := s.scene.shoot(202, 118, s.frames, 1, "F24:1", "Cmono")
		in := clean.noisy(8)
		out, alone, untouched := denoised(t, in, ""), denoised(t, in, "--radius 0"), denoised(t, clean, "")
		for n := range s.frames {
			before, spatial, after := closeness(in, clean, n), closeness(alone, clean, n), closeness(out, clean, n)
			if spatial < before+3 || after < spatial+s.gain {
				t.Errorf("%s: frame %d goes from %.2f to %.2f dB, and to %.2f by itself", name, n, before, after, spatial)
			}
			if same := closeness(untouched, clean, n); same < 45 {
				t.Errorf("%s: clean frame %d comes out at %.2f dB", name, n, same)
			}
		}
	}
}

func TestDenoiseTakesNothingAcrossACut(t *testing.T) {
	t.Parallel()
	in := cutting(3).shoot(202, 118, 6, 1, "F24:1", "C420jpeg").noisy(8)
	whole := denoised(t, in, "")
	for _, shot := range []part{{0, 3, in.w, in.h, 0, 0}, {3, 6, in.w, in.h, 0, 0}} {
		sameClip(t, "a shot by itself", denoised(t, in.part(shot), ""), whole.part(shot))
	}
}

func TestDenoiseFormats(t *testing.T) {
	t.Parallel()
	for _, tags := range [][]string{{"C420jpeg"}, {"C422p10"}, {"C444p16"}, {"C411"}, {"C444alpha"}, {"C420p12", "It"}} {
		clean := panning(1, 0).shoot(131, 67, 3, 1, append(tags, "F24:1")...)
		in := clean.noisy(8)
		out := denoised(t, in, "")
		if !slices.Equal(out.tags, in.tags) {
			t.Errorf("the tags %v become %v", in.tags, out.tags)
		}
		if planes := out.frames[1].planes; len(planes) == 4 {
			if !slices.Equal(planes[3].pix, in.frames[1].planes[3].pix) {
				t.Error("alpha has changed")
			}
			clean.frames[1].planes[3] = planes[3]
		}
		if before, after := closeness(in, clean, 1), closeness(out, clean, 1); after < before+2.5 {
			t.Errorf("%v goes from %.2f to %.2f dB", tags, before, after)
		}
		sameClip(t, "--strength 0", denoised(t, in, "--strength 0"), in)
	}
	tiny := generate("flat", 1, 1, 2, "420jpeg")
	sameClip(t, "one pixel", denoised(t, tiny, ""), tiny)
}

func TestDenoiseKeepsFieldsApart(t *testing.T) {
	t.Parallel()
	in := panning(1, 0).shoot(128, 96, 3, 1, "F25:1", "It", "Cmono").noisy(8)
	lower := func(c clip) clip {
		field := newClip(c.w, c.h/2, "F25:1", "Ip", "Cmono")
		for _, f := range c.frames {
			field.frames = append(field.frames, field.frame(func(_, x, y int) uint16 { return f.planes[0].at(x, 2*y+1) }))
		}
		return field
	}
	sameClip(t, "the lower field", lower(denoised(t, in, "")), denoised(t, lower(in), ""))
}

func TestDenoiseIgnoresThePlan(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), cutting(4).shoot(210, 130, 6, 1, "F24:1", "C420jpeg").noisy(6).y4m()
	f.write("in.y4m", in)
	run := func(flags string) clip {
		f.inLeastMemory(in, "run denoise -o out.y4m --on cpu %s", flags)
		return parseY4M(t, f.read("out.y4m"))
	}
	want := run("in.y4m --threads 1 -o split=split.y4m")
	for _, input := range []string{"in.y4m", "-"} {
		sameClip(t, input, run(input+" --threads 5 --memory least"), want)
		sameClip(t, input, run(input+" --frames 2:4 --region 50x30+86+42"), want.part(part{2, 4, 50, 30, 86, 42}))
	}
	split := parseY4M(t, f.read("split.y4m"))
	sameClip(t, "the left half", split.part(part{0, 6, 210, 130, 0, 0}), parseY4M(t, in))
	sameClip(t, "the right half", split.part(part{0, 6, 210, 130, 210, 0}), want)
}

func TestDenoiseOptions(t *testing.T) {
	t.Parallel()
	in := panning(1, 0).shoot(96, 64, 3, 1, "F24:1", "Cmono").noisy(8)
	sameClip(t, "the product of strength and noise", denoised(t, in, "--noise 4 --strength 2"), denoised(t, in, "--noise 8"))
	last := math.Inf(1)
	for _, flags := range []string{"--strength 0.5", "--radius 6", "--strength 2", "--noise 128 --strength 16"} {
		same := closeness(denoised(t, in, flags), in, 1)
		if same >= last {
			t.Errorf("%s changes no more than the weaker setting before it", flags)
		}
		last = same
	}
	f := newFolder(t)
	for flag, value := range map[string]string{"--strength": "-1", "--radius": "7", "--noise": "loud"} {
		f.command("run denoise %s=%s", flag, value).fails(exitUsage, flag+" must be", value)
	}
}

func TestDenoiseCleansTheBuiltInClip(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.command("run convert -o clean.y4m --frames 8:9").wait(exitDone)
	f.command("run denoise -o split=split.y4m --frames 8:9 --on cpu").wait(exitDone)
	clean, split := parseY4M(t, f.read("clean.y4m")), parseY4M(t, f.read("split.y4m"))
	half := func(x int) float64 { return closeness(split.part(part{0, 1, clean.w, clean.h, x, 0}), clean, 0) }
	if before, after := half(0), half(clean.w); before > 29 || after < 33 {
		t.Errorf("it goes from %.2f to %.2f dB", before, after)
	}
}
