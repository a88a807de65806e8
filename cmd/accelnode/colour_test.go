package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

// waves returns a frame whose planes vary smoothly, but steeply enough that half
// a pixel's shift shows. Its colours are within the gamut.
func waves(chroma, scope string) clip {
	c := newClip(64, 48, "F25:1", "Ip", "C"+chroma, "XCOLORRANGE="+strings.ToUpper(scope))
	c.frames = []frame{c.frame(func(p, x, y int) uint16 {
		return uint16(math.Ldexp(128+22*math.Sin(float64(x+7*p)/2)+16*math.Cos(float64(y*(p+2))/7), c.depth-8))
	})}
	return c
}

// worst returns the greatest difference of two pictures, in steps of 8 bits.
func worst(got, want clip) float64 {
	most := 0
	for i, p := range want.frames[0].planes {
		for j, sample := range p.pix {
			d := int(got.frames[0].planes[i].pix[j]) - int(sample)
			most = max(most, d, -d)
		}
	}
	return math.Ldexp(float64(most), 8-want.depth)
}

// Y4M cannot hold RGB, so these tests carry g, b and r as y, u and v.
func TestColourConversionIsCloseToFFmpeg(t *testing.T) {
	t.Parallel()
	const tolerance = 1 // docs/scripts.md states it
	f := newFolder(t)
	for _, c := range []struct{ chroma, format, matrix, scope, siting string }{
		{"444", "yuv444p", "bt601", "limited", "center"},
		{"420jpeg", "yuv420p", "bt601", "full", "center"},
		{"420mpeg2", "yuv420p", "bt709", "limited", "left"},
		{"420paldv", "yuv420p", "bt709", "full", "topleft"},
		{"422p10", "yuv422p10le", "bt709", "limited", "left"},
		{"420p16", "yuv420p16le", "bt601", "full", "center"},
	} {
		yuv := waves(c.chroma, c.scope)
		deep := strings.TrimPrefix(c.format[6:], "p")
		rgb, planar, matrix := "gbrp"+deep, "yuv444p"+deep, map[string]string{"bt601": "470bg", "bt709": "709"}[c.matrix]
		compare := func(in clip, script, filter string) clip {
			t.Helper()
			f.write("in.y4m", in.y4m())
			f.expression("v", script)
			got := parseY4M(t, f.command("run e.star in.y4m -o - --on cpu").succeeds())
			want := parseY4M(t, f.tool("ffmpeg", "-v", "error", "-i", "in.y4m", "-filter_complex", filter, "-strict", "-1", "-f", "yuv4mpegpipe", "-"))
			if d := worst(got, want); d > tolerance {
				t.Errorf("%+v: %s is %v from FFmpeg", c, script, d)
			}
			return got
		}
		colours := compare(yuv,
			fmt.Sprintf(`[v.replace(y = c.g, u = c.b, v = c.r) for c in [to_rgb(v, matrix = %q)]][0]`, c.matrix),
			fmt.Sprintf("zscale=f=bilinear:min=%s:rin=%s:cin=%s:r=full,format=%s,mergeplanes=0x000102:%s", matrix, c.scope, c.siting, rgb, planar))
		options := fmt.Sprintf("matrix = %q, range = %q, chroma = %q", c.matrix, c.scope, c.chroma[:3])
		if c.format == "yuv420p" {
			options += fmt.Sprintf(", siting = %q", c.siting)
		}
		back := compare(colours,
			fmt.Sprintf("to_yuv(v.replace(y = None, u = None, v = None, g = v.y, b = v.u, r = v.v), %s)", options),
			fmt.Sprintf("mergeplanes=0x000102:%s,setparams=colorspace=gbr,zscale=f=bilinear:rin=full:m=%s:r=%s:c=%s,format=%s", rgb, matrix, c.scope, c.siting, c.format))
		if back.chroma != c.chroma || !slices.Contains(back.tags, yuv.tags[3]) {
			t.Errorf("%+v: the tags are %q", c, back.tags)
		}
	}
}

// 8-bit pictures go another way than deeper ones. Noise of an odd size shows any
// slip at an edge, and the tolerance is rounding's half step and a tenth.
func TestFixedPointColourIsCloseToFloats(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for chroma, options := range map[string]string{"420paldv": `chroma = "420"`, "420mpeg2": `chroma = "422"`, "411": `chroma = "411"`, "444": `chroma = "444"`} {
		f.write("in.y4m", progressive(generate("noise", 301, 23, 1, chroma)).y4m())
		convert := func(script string) clip {
			f.expression("v", script)
			return parseY4M(t, f.command("run e.star in.y4m -o - --on cpu").succeeds())
		}
		for script, step := range map[string]float64{
			`[v.replace(y = c.g, u = c.b, v = c.r) for c in [to_rgb(v, matrix = "bt709", depth = %d)]][0]`: 257,
			`to_yuv(to_rgb(v), depth = %d, ` + options + `)`:                                               256,
		} {
			got, want := convert(fmt.Sprintf(script, 8)), convert(fmt.Sprintf(script, 16))
			for i, p := range want.frames[0].planes {
				for j, sample := range p.pix {
					if d := float64(got.frames[0].planes[i].pix[j]) - float64(sample)/step; math.Abs(d) > 0.6 {
						t.Fatalf("%s on %s: sample %d of plane %d is off by %v", script, chroma, j, i, d)
					}
				}
			}
		}
	}
}

func TestRangeAndDepthKeepBlackAndWhite(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	in := newClip(2, 1, "Cmono", "XCOLORRANGE=LIMITED")
	in.frames = []frame{in.frame(func(_, x, _ int) uint16 { return []uint16{16, 235}[x] })}
	f.write("in.y4m", in.y4m())
	for script, want := range map[string][]uint16{
		`to_yuv(v, depth = 10)`:                            {64, 940, 512, 512},
		`to_yuv(v, depth = 16, range = "full")`:            {0, 65535, 32768, 32768},
		`to_rgb(v, depth = 12).g`:                          {0, 4095},
		`to_rgb(v, range = "full").b`:                      {16, 235},
		`to_yuv(to_rgb(v.replace(a = v.y)), depth = 16).a`: {16 * 257, 235 * 257},
	} {
		f.expression("v", script)
		f.command("run e.star in.y4m -o out.y4m").succeeds()
		var got []uint16
		for _, p := range parseY4M(t, f.read("out.y4m")).frames[0].planes {
			got = append(got, p.pix...)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s gives %v, want %v", script, got, want)
		}
	}
}

// Pictures and to_rgb take the matrix that a container states, and to_yuv goes back by it.
func TestColourFollowsTheStatedMatrix(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("rgb.star", []byte("def main(v):\n  return {'rgb': to_rgb(v), 'back': to_yuv(to_rgb(v), chroma = '444'), 'over': over(v, shape((4, 4), '#c82814'))}"))
	// By BT.709, these samples are the colour 200, 40, 20.
	f.write("in.y4m", slices.Concat([]byte("YUV4MPEG2 W4 H4 F25:1 C444\nFRAME\n"), bytes.Repeat([]byte{78}, 16), bytes.Repeat([]byte{103}, 16), bytes.Repeat([]byte{199}, 16)))
	f.tool("ffmpeg", strings.Fields("-v error -i in.y4m -c:v ffv1 -colorspace bt709 in.mkv")...)
	f.command("run convert in.mkv -o a.png").succeeds()
	f.command("run convert a.png -o a.npy").succeeds()
	f.command("run rgb.star in.mkv -o rgb=b.npy -o back=c.yuv -o over=d.yuv").succeeds()
	for name, want := range map[string][]byte{"a.npy": {200, 40, 20}, "b.npy": {200, 40, 20}, "c.yuv": {78, 103, 199}, "d.yuv": {78, 103, 199}} {
		data := f.read(name)
		got := data[len(data)-3:]
		if strings.HasSuffix(name, ".yuv") {
			got = []byte{data[0], data[16], data[32]}
		}
		if !slices.EqualFunc(got, want, func(a, b byte) bool { return max(a, b)-min(a, b) <= 1 }) {
			t.Errorf("%s has %v, want %v", name, got, want)
		}
	}
}
