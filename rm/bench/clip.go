package bench

import (
	"context"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
)

// Chromas gives the subsampling of each chroma format along x and y. Mono has none.
var Chromas = map[string][]int{"mono": nil, "411": {4, 1}, "420": {2, 2}, "422": {2, 1}, "444": {1, 1}}

// A Clip describes a synthesised video.
type Clip struct {
	Width, Height, Frames int
	Depth                 int    // 8 to 16
	Chroma                string // a key of Chromas
}

// A clipReader shows the luma of the synthesised scene in every plane.
type clipReader struct {
	Clip
	scene *synth.Clip
}

func (c Clip) reader() graph.Reader { return clipReader{c, synth.New(c.Width, c.Height, c.Frames)} }

func (c clipReader) Layout() stream.Layout {
	scene, subsampling := c.scene.Layout(), Chromas[c.Chroma]
	luma := scene.Members[0].Type.WithElem(stream.Sample(c.Depth))
	chroma := luma.WithElem(luma.Elem)
	for d, n := range subsampling {
		chroma.Dims[d].Size, chroma.Dims[d].Scale = stream.CeilDiv(chroma.Dims[d].Size, n), n
	}
	members := []stream.Member{{Name: stream.Planes[0], Type: luma}}
	if subsampling != nil {
		members = append(members, stream.Member{Name: stream.Planes[1], Type: chroma}, stream.Member{Name: stream.Planes[2], Type: chroma})
	}
	params := stream.Type{Elem: stream.ParamsElem, Dims: []stream.Dim{luma.Outer()}}
	return stream.Layout{Members: append(members, stream.Member{Name: stream.Params, Type: params})}
}

func (c clipReader) Read(ctx context.Context, _ int, dst stream.View) error {
	switch {
	case len(dst.Box) == 1: // the frames have no parameters
		clear(stream.Row[byte](dst, dst.Box[0].Lo))
		return nil
	case c.Depth == 8:
		return c.scene.Read(ctx, 0, dst)
	}
	narrow := stream.NewView(stream.U8, dst.Box)
	err := c.scene.Read(ctx, 0, narrow)
	dst.Box.Rows(func(at []int) {
		wide := stream.Row[uint16](dst, at...)
		for x, v := range stream.Row[byte](narrow, at...) {
			wide[x] = uint16(v) * 0x101 >> (16 - c.Depth)
		}
	})
	return err
}
