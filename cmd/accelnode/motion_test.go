package main

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// terrain is a smooth texture from -1 to 1 with detail at several sizes, and no repeats.
func terrain(seed int, x, y float64) (sum float64) {
	for octave, size := range []float64{4, 11, 37} {
		i, j := math.Floor(x/size), math.Floor(y/size)
		ease := func(f float64) float64 { return f * f * (3 - 2*f) }
		right, down := ease(x/size-i), ease(y/size-j)
		for corner, weight := range []float64{(1 - right) * (1 - down), right * (1 - down), (1 - right) * down, right * down} {
			h := uint32(int(i)+corner%2)*0x9e3779b1 ^ uint32(int(j)+corner/2)*0x85ebca6b ^ uint32(3*seed+octave)*0xc2b2ae35
			h = (h ^ h>>15) * 0x2c1b3c6d
			sum += weight * (float64(h>>16)/32768 - 1) / 3
		}
	}
	return sum
}

// A footage gives a plane's value, from -1 to 1, at any time and luma position.
type footage func(t float64, p int, x, y float64) float64

func panning(dx, dy float64) footage {
	return func(t float64, p int, x, y float64) float64 { return terrain(p, x-dx*t, y-dy*t) }
}

// cutting changes scene at a frame.
func cutting(at float64) footage {
	return func(t float64, p int, x, y float64) float64 {
		if t >= at {
			p += 10
		}
		return terrain(p, x-2*t, y)
	}
}

// fading pans while it goes towards black.
func fading(t float64, p int, x, y float64) float64 { return (terrain(p, x-3*t, y)+1)*(1-t/7) - 1 }

// shoot films frames that are step apart. tags are those of the header.
func (scene footage) shoot(w, h, frames int, step float64, tags ...string) clip {
	c := newClip(w, h, tags...)
	planes := c.frame(func(_, _, _ int) uint16 { return 0 }).planes
	for n := range frames {
		c.frames = append(c.frames, c.frame(func(p, x, y int) uint16 {
			return uint16(math.Round((scene(float64(n)*step, p, float64(x<<planes[p].sx), float64(y<<planes[p].sy)) + 1) / 2 * float64(int(1)<<c.depth-1)))
		}))
	}
	return c
}

// tracked returns the backward and forward vectors of a clip, and its cuts as text.
func tracked(t *testing.T, in clip, flags string) (backward, forward array, cuts string) {
	f := newFolder(t)
	f.write("in.y4m", in.y4m())
	f.command("run motion in.y4m -o b.npy -o forward=f.npy -o cuts=cuts.txt --on cpu %s", flags).succeeds()
	return parseNPY(t, f.read("b.npy")), parseNPY(t, f.read("f.npy")), string(f.read("cuts.txt"))
}

// agreeing returns the share of a frame's vectors that are within slack of (dx, dy).
func (a array) agreeing(frame, dx, dy, slack int) float64 {
	n, good := a.shape[1]*a.shape[2], 0
	for v := range slices.Chunk(a.values[2*n*frame:][:2*n], 2) {
		if max(v[0]-dx, dx-v[0], v[1]-dy, dy-v[1]) <= slack {
			good++
		}
	}
	return float64(good) / float64(n)
}

func TestMotionIsTrue(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(3, 4))
	noisy := func(t float64, p int, x, y float64) float64 {
		return 0.8*panning(5, -2)(t, p, x, y) + 0.2*(2*r.Float64()-1)
	}
	for name, c := range map[string]struct {
		scene         footage
		chroma, flags string
		dx, dy, slack int
		share         float64
	}{
		"still":    {panning(0, 0), "mono", "", 0, 0, 0, 1},
		"quarters": {panning(1.25, -0.75), "mono16", "--block 8", 5, -3, 0, 0.9},
		"long":     {panning(-41.5, 9), "mono", "--search 64", -166, 36, 1, 0.75}, // the rest leaves the picture
		"noisy":    {noisy, "mono10", "", 20, -8, 2, 0.9},
		"fade":     {fading, "mono", "", 12, 0, 4, 0.85},
	} {
		backward, forward, cuts := tracked(t, c.scene.shoot(331, 187, 3, 1, "C"+c.chroma), c.flags)
		if b, f := backward.agreeing(2, -c.dx, -c.dy, c.slack), forward.agreeing(0, c.dx, c.dy, c.slack); min(b, f) < c.share || cuts != "" {
			t.Errorf("%s: %.2f of the backward vectors and %.2f of the forward are right, want %.2f; cuts %q", name, b, f, c.share, cuts)
		}
		if backward.agreeing(0, 0, 0, 0) < 1 || forward.agreeing(2, 0, 0, 0) < 1 {
			t.Errorf("%s: there is motion beyond the ends", name)
		}
	}
}

func TestMotionFindsCuts(t *testing.T) {
	t.Parallel()
	backward, forward, cuts := tracked(t, cutting(2).shoot(200, 120, 4, 1, "Cmono"), "")
	if cuts != "2\n" || backward.agreeing(2, 0, 0, 0) < 1 || forward.agreeing(1, 0, 0, 0) < 1 || backward.agreeing(3, -8, 0, 0) < 0.9 {
		t.Errorf("the cuts are %q, want frame 2, with no motion across it and a pan after it", cuts)
	}
	if _, _, cuts := tracked(t, cutting(1).shoot(200, 120, 3, 1, "Cmono"), "--region 16x16+32+32 --frames 2:"); cuts != "1\n" {
		t.Errorf("with a selection the cuts are %q, want all of them", cuts)
	}
	if _, _, cuts := tracked(t, panning(70, 0).shoot(200, 120, 2, 1, "Cmono"), "--search 16"); cuts != "1\n" {
		t.Errorf("a pan beyond the search gives the cuts %q, want frame 1", cuts)
	}
	if backward, _, cuts := tracked(t, panning(0, 0).shoot(17, 1, 1, 1), ""); cuts != "" || !slices.Equal(backward.shape, []int{1, 1, 2, 2}) {
		t.Errorf("one frame gives the cuts %q and the shape %v", cuts, backward.shape)
	}
}

func TestMotionPicture(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), panning(-4, 0).shoot(97, 61, 2, 1, "F25:1", "C420p10")
	out := parseY4M(t, f.command("run motion - -o split=-").piping(bytes.NewReader(in.y4m())).succeeds())
	sameClip(t, "the left side", out.part(part{0, 2, 97, 61, 0, 0}), in)
	u, v := out.frames[1].planes[1].at(75, 15), out.frames[1].planes[2].at(75, 15)
	if out.w != 98+97 || u < 580 || v != 512 || out.frames[0].planes[1].at(75, 15) != 512 {
		t.Errorf("the split is %d wide, and motion to the left has the chroma %d, %d; want blue", out.w, u, v)
	}
}

func TestMotionJobsIgnoreThePlan(t *testing.T) {
	t.Parallel()
	f, in := newFolder(t), cutting(3).shoot(210, 130, 5, 1, "F24:1", "C420jpeg").y4m()
	f.write("in.y4m", in)
	for _, job := range []string{"interpolate %s --fps 60 -o out.y4m", "motion %s -o flow=out.y4m"} {
		run := func(input, flags string) clip {
			f.inLeastMemory(in, "run %s --on cpu %s", fmt.Sprintf(job, input), flags)
			return parseY4M(t, f.read("out.y4m"))
		}
		want := run("in.y4m", "--threads 1")
		for _, input := range []string{"in.y4m", "-"} {
			sameClip(t, job, run(input, "--threads 5 --memory least"), want)
			sameClip(t, job, run(input, "--frames 2:4 --region 50x30+86+42"), want.part(part{2, 4, 50, 30, 86, 42}))
		}
	}
}

func TestByField(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	byField := func(in clip, result string) clip {
		f.write("fields.star", []byte("def main(video):\n    return by_field(video, lambda field: "+result+")\n"))
		return parseY4M(t, f.command("run fields.star - -o -").piping(bytes.NewReader(in.y4m())).succeeds())
	}
	for _, h := range []int{1, 2, 7, 10} {
		in := generate("noise", 5, h, 2, "420jpeg")
		sameClip(t, "the fields put back", byField(in, "field"), in)
	}
	in := generate("noise", 5, 8, 1, "420jpeg")
	got := byField(in, `flip(field, "y")`).frames[0].planes[0]
	for y, from := range []int{6, 7, 4, 5, 2, 3, 0, 1} {
		if got.at(3, y) != in.frames[0].planes[0].at(3, from) {
			t.Errorf("row %d of the flipped fields is not row %d", y, from)
		}
	}
}
