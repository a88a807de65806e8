package video

import (
	"slices"

	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// A Picture is a layout seen as a video.
type Picture struct {
	Format
	Frames  int   // or stream.Open
	Members []int // the member that holds each plane
	// Params and Checksum are the members of those names, or -1.
	Params, Checksum int
}

// Is reports whether a layout calls itself a video.
func Is(l stream.Layout) bool { return l.Member(stream.YUVPlanes[0]) >= 0 || IsRGB(l) }

// IsRGB reports whether a layout calls itself an RGB video.
func IsRGB(l stream.Layout) bool { return len(l.Members) > 1 && l.Member(stream.RGBPlanes[0]) >= 0 }

// Of returns the video that a layout holds. A lone array of samples with two or
// three dimensions is a grey one.
func Of(l stream.Layout) (Picture, error) {
	p := Picture{Params: l.Member(stream.Params), Checksum: l.Member(stream.Checksum), Frames: 1}
	p.RGB, p.Tags = IsRGB(l), l.Tags
	if err := p.findPlanes(l); err != nil {
		return p, err
	}
	luma := l.Members[p.Members[0]].Type
	e, rank := luma.Elem, len(luma.Dims)
	if e.Kind != stream.Unsigned || e.Lanes != 1 || e.Bits > 16 || rank != 3 && (rank != 2 || len(l.Members) > 1) {
		return p, usage.Errorf("%v is not a picture, which has 8 to 16-bit unsigned samples over x, y and t; cast it, as in cast(x, \"u8\"), or write a .npy file", luma)
	}
	p.Width, p.Height, p.Depth, p.Chroma = luma.Dims[0].Size, luma.Dims[1].Size, 8, Chroma{len(p.Members), 1, 1}
	if e.Bits == 16 {
		p.Depth = max(e.Depth(), 9)
	}
	if rank == 3 {
		p.Frames = luma.Dims[2].Size
	}
	if p.Height == stream.Open {
		return p, usage.Errorf("the height of %v is not known beforehand; write a .npy file", luma)
	}
	if err := p.CheckSize(); err != nil {
		return p, usage.Errorf("%v; write a .npy file", err)
	}
	return p, p.matchPlanes(l, luma)
}

func (p *Picture) findPlanes(l stream.Layout) error {
	if len(l.Members) == 1 {
		p.Members, p.Params, p.Checksum = []int{0}, -1, -1
		return nil
	}
	for _, name := range p.planeNames() {
		if l.Member(name) < 0 {
			break
		}
		p.Members = append(p.Members, l.Member(name))
	}
	for i, m := range l.Members {
		perFrame := len(m.Type.Dims) == 1 &&
			(i == p.Params && m.Type.Elem.Size() == maxParams || i == p.Checksum && m.Type.Elem.Size() == stream.U64.Size())
		if !perFrame && !slices.Contains(p.Members, i) {
			return usage.Errorf("a video has no place for the stream %q, %v; make it an output of its own", m.Name, m.Type)
		}
	}
	if n := len(p.Members); n == 0 || n == 2 {
		return usage.Errorf("a video has the planes y, or y, u and v, or r, g and b, or three and a; make each stream an output of its own")
	}
	return nil
}

// matchPlanes finds the subsampling, and checks that every plane fits it.
func (p *Picture) matchPlanes(l stream.Layout, luma stream.Type) error {
	if p.Planes == 1 {
		return nil
	}
	if u := l.Members[p.Members[1]].Type; len(u.Dims) == 3 && !p.RGB {
		p.SubX, p.SubY = max(u.Dims[0].Scale/luma.Dims[0].Scale, 1), max(u.Dims[1].Scale/luma.Dims[1].Scale, 1)
	}
	for i, member := range p.Members {
		m, want := l.Members[member], p.plane(i, p.Frames)
		if e := m.Type.Elem; !m.Type.SameShape(want) || e.Max > want.Elem.Max || e.WithMax(0) != want.Elem.WithMax(0) {
			return usage.Errorf("plane %s is %v, but a video whose first plane is %v needs %v", m.Name, m.Type, luma, want)
		}
	}
	if p.sampling() == "" {
		return usage.Errorf("no video format has chroma subsampled by %dx%d; write each plane to a .npy file", p.SubX, p.SubY)
	}
	return nil
}
