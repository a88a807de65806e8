// Package video reads and writes uncompressed planar video: Y4M, and raw
// frames, which are Y4M without the header and FRAME lines. docs/formats.md
// defines both. Frames are counted from 0.
//
// A Reader is safe for concurrent use. A Feed and a Writer are not.
package video

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// The largest picture.
const (
	MaxSide   = 32768
	MaxPixels = 16384 * 16384
)

// Chroma says which planes a picture has.
type Chroma struct {
	Planes     int // 1, 3, or 4 with alpha
	SubX, SubY int // luma samples to each chroma sample
}

var mono = Chroma{1, 1, 1}

// samplings holds SubX and SubY by their usual names.
var samplings = []struct {
	name       string
	subX, subY int
}{{"420", 2, 2}, {"422", 2, 1}, {"444", 1, 1}, {"411", 4, 1}, {"440", 1, 2}, {"410", 4, 4}}

// cutSampling parses the start of a name such as 420p10.
func cutSampling(name string) (c Chroma, rest string, ok bool) {
	for _, s := range samplings {
		if rest, ok := strings.CutPrefix(name, s.name); ok {
			return Chroma{3, s.subX, s.subY}, rest, true
		}
	}
	return c, name, false
}

// sampling returns a name such as 420, or "" if there is none.
func (c Chroma) sampling() string {
	for _, s := range samplings {
		if s.subX == c.SubX && s.subY == c.SubY {
			return s.name
		}
	}
	return ""
}

// parseDepth parses the end of a name such as mono10, where "" means 8.
func parseDepth(s string) (int, bool) {
	if s == "" {
		return 8, true
	}
	depth, err := strconv.ParseUint(s, 10, 8)
	return int(depth), err == nil && depth >= 8 && depth <= 16
}

// A Format describes the frames of a video.
type Format struct {
	Width, Height, Depth int
	Chroma
	Tags []string // of the Y4M header, other than W and H
	Raw  bool     // frames have no FRAME line
	RGB  bool     // the planes are r, g and b, which neither Y4M nor raw video holds
}

// RangeTag is followed by FULL or LIMITED.
const RangeTag = "XCOLORRANGE="

// Tags that concern a container's timestamps, and go into no file. Each is followed by a rate such as 25:1.
const (
	// VariableTag marks an input whose frames are unevenly spaced, with the rate of its slowest part.
	VariableTag = "variable="
	// SteadyTag asks that an output be brought to a constant rate, whatever the times of its frames.
	SteadyTag = "steady="
)

// Tags for the colours that a container states, which go into no file either. Each is followed by FFmpeg's name, such as bt709.
const (
	PrimariesTag = "primaries="
	TransferTag  = "transfer="
	MatrixTag    = stream.MatrixTag
)

func (f Format) planeNames() []string {
	if f.RGB {
		return stream.RGBPlanes
	}
	return stream.YUVPlanes
}

// CheckSize reports a picture that is empty or past the limits.
func (f Format) CheckSize() error {
	switch {
	case f.Width < 1 || f.Height < 1:
		return fmt.Errorf("a picture of %dx%d is empty", f.Width, f.Height)
	case f.Width > MaxSide || f.Height > MaxSide || f.Width*f.Height > MaxPixels:
		return fmt.Errorf("a picture of %dx%d is past the limit of %d a side and %d pixels in all", f.Width, f.Height, MaxSide, MaxPixels)
	}
	return nil
}

// plane returns the type of plane p in a video of the given length.
func (f Format) plane(p, frames int) stream.Type {
	t := stream.Array(stream.Sample(f.Depth), f.Width, f.Height, frames)
	if p == 1 || p == 2 {
		for d, sub := range []int{f.SubX, f.SubY} {
			t.Dims[d].Size, t.Dims[d].Scale = stream.CeilDiv(t.Dims[d].Size, sub), sub
		}
	}
	return t
}

// planeOffsets returns where each plane starts in a frame, and then the frame's size.
func (f Format) planeOffsets() []int {
	offsets := []int{0}
	for p := range f.Planes {
		t := f.plane(p, 1)
		offsets = append(offsets, offsets[p]+t.Box().Volume()*t.Elem.Size())
	}
	return offsets
}

// FrameSize returns the bytes of a frame's samples.
func (f Format) FrameSize() int { return f.planeOffsets()[f.Planes] }

// Layout returns the planes, then Params, then Checksum if there are sums.
func (f Format) Layout(frames int, sums bool) stream.Layout {
	l := stream.Layout{Tags: f.Tags}
	for p := range f.Planes {
		l.Members = append(l.Members, stream.Member{Name: f.planeNames()[p], Type: f.plane(p, frames)})
	}
	perFrame := func(name string, e stream.Elem) {
		l.Members = append(l.Members, stream.Member{Name: name, Type: stream.Type{Elem: e, Dims: []stream.Dim{{Name: "t", Size: frames, Scale: 1}}}})
	}
	perFrame(stream.Params, stream.ParamsElem)
	if sums {
		perFrame(stream.Checksum, stream.U64)
	}
	return l
}

// Tag returns the rest of the last tag that starts with prefix.
func (f Format) Tag(prefix string) (string, bool) { return stream.Layout{Tags: f.Tags}.Tag(prefix) }

// ParseRaw parses WxH:FORMAT, where FORMAT is one of FFmpeg's names.
func ParseRaw(spec string) (Format, error) {
	f := Format{Raw: true, Tags: defaultTags()}
	size, name, _ := strings.Cut(strings.ToLower(spec), ":")
	w, h, _ := strings.Cut(size, "x")
	var errW, errH error
	f.Width, errW = strconv.Atoi(w)
	f.Height, errH = strconv.Atoi(h)
	if errW != nil || errH != nil || name == "" {
		return f, usage.Errorf("--raw %q is not WxH:FORMAT, such as 1920x1080:yuv420p", spec)
	}
	if !f.parsePixels(name) {
		return f, usage.Errorf("--raw %q: unknown pixel format; use a planar, little-endian one such as gray, yuv420p, yuv422p10le or yuva444p", spec)
	}
	if err := f.CheckSize(); err != nil {
		return f, usage.Errorf("--raw %q: %v", spec, err)
	}
	if name, ok := f.colourSpace(); ok {
		f.Tags = append(f.Tags, "C"+name)
	}
	if strings.HasPrefix(name, "yuvj") {
		f.Tags = append(f.Tags, RangeTag+"FULL")
	}
	return f, nil
}

func (f *Format) parsePixels(name string) (ok bool) {
	name = strings.TrimSuffix(name, "le")
	if depth, grey := strings.CutPrefix(name, "gray"); grey {
		f.Chroma = mono
		f.Depth, ok = parseDepth(depth)
		return ok
	}
	for prefix, planes := range map[string]int{"yuv": 3, "yuvj": 3, "yuva": 4} {
		rest, named := strings.CutPrefix(name, prefix)
		chroma, rest, sampled := cutSampling(rest)
		if depth, planar := strings.CutPrefix(rest, "p"); named && sampled && planar {
			f.Chroma, f.Planes = chroma, planes
			f.Depth, ok = parseDepth(depth)
		}
	}
	return ok
}

// Pixels returns FFmpeg's name for the pixel format.
func (f Format) Pixels() string {
	name := "gray"
	switch f.Planes {
	case 3:
		name = "yuv" + f.sampling() + "p"
	case 4:
		name = "yuva" + f.sampling() + "p"
	}
	if f.Depth > 8 {
		name += strconv.Itoa(f.Depth) + "le"
	}
	return name
}
