package script

import (
	"cmp"
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// addScenes adds the functions of object-based video.
func addScenes(all starlark.StringDict) {
	all["place"] = starlark.NewBuiltin("place", place)
	all["shape"] = starlark.NewBuiltin("shape", shape)
	all["over"] = starlark.NewBuiltin("over", func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		video, err := over(thread, args, kwargs)
		return video, named("over", err)
	})
}

// shape(size, colour, corner, bottom, depth) returns a picture.
func shape(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var (
		size          starlark.Value
		top, bottom   string
		corner, depth = 0, 8
	)
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "size", &size, "colour", &top, "corner?", &corner, "bottom?", &bottom, "depth?", &depth); err != nil {
		return nil, err
	}
	width, height, ok := pair(size)
	if !ok {
		return nil, fmt.Errorf("shape: size is %.40s; give (width, height)", size)
	}
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	planes, err := applyNamed(g, scene.PaintTask, task.Args{
		"width": task.Int(width), "height": task.Int(height), "corner": task.Int(corner), "depth": task.Int(depth),
		"top": task.Text(top), "bottom": task.Text(cmp.Or(bottom, top)),
	})
	if err != nil {
		return nil, fmt.Errorf("shape: %w", err)
	}
	if corner == 0 && max(len(top), len(bottom)) == len("#RRGGBB") {
		planes = planes[:3]
	}
	return value{graph.Bundle{Names: stream.RGBPlanes[:len(planes)], Streams: planes, Tags: stream.StillTags()}}, nil
}

// over(layers..., size, frames) renders layers from the back to the front.
func over(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	layers, err := gatherLayers(args)
	if err != nil {
		return nil, err
	}
	back := layers[0].sprite
	s, size := scene.Scene{Width: back.Streams[0].Type().Dims[0].Size, Height: back.Streams[0].Type().Dims[1].Size}, starlark.Value(nil)
	for _, l := range layers {
		s.Frames = max(s.Frames, l.end())
	}
	if back.Streams[0].Type().Outer().Size > 1 && layers[0].Stop != stream.Open {
		s.Frames = layers[0].Stop
	}
	if err := starlark.UnpackArgs("over", nil, kwargs, "size??", &size, "frames??", &s.Frames); err != nil {
		return nil, err
	}
	if ok := size == nil; !ok {
		if s.Width, s.Height, ok = pair(size); !ok {
			return nil, fmt.Errorf("size is %.40s; give (width, height)", size)
		}
	}
	if err := matchSprites(layers); err != nil {
		return nil, err
	}
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	canvas := graph.Bundle{Tags: layers[0].sprite.Tags, Names: slices.Clone(layers[0].sprite.planes().Names)}
	canvas.Names = slices.DeleteFunc(canvas.Names, func(name string) bool { return name == "a" })
	var alpha graph.Stream
	if !slices.ContainsFunc(layers, func(l layer) bool { return l.hides(s) }) {
		if alpha, err = blendPlane(g, s, layers, "a", alpha); err != nil {
			return nil, err
		}
	}
	for _, name := range canvas.Names {
		plane, err := blendPlane(g, s, layers, name, alpha)
		if err != nil {
			return nil, err
		}
		canvas.Streams = append(canvas.Streams, plane)
	}
	if alpha.Node != nil {
		canvas.Names, canvas.Streams = append(canvas.Names, "a"), append(canvas.Streams, alpha)
	}
	return value{canvas}, nil
}

// gatherLayers spreads out lists, and sorts the layers by z.
func gatherLayers(args starlark.Tuple) (layers []layer, err error) {
	for _, arg := range args {
		items := starlark.Tuple{arg}
		if list, ok := arg.(starlark.Sequence); ok {
			items = slices.Collect(starlark.Elements(list))
		}
		for _, item := range items {
			l, ok := item.(*layer)
			if !ok {
				if l, err = newLayer(item, 0); err != nil {
					return nil, err
				}
			}
			layers = append(layers, *l)
		}
	}
	if len(layers) == 0 || len(layers) > scene.MaxLayers {
		return nil, fmt.Errorf("it takes 1 to %d layers, not %d", scene.MaxLayers, len(layers))
	}
	slices.SortStableFunc(layers, func(a, b layer) int { return cmp.Compare(a.z, b.z) })
	return layers, nil
}

// blendPlane adds the call that renders one plane, given the canvas's alpha if it
// has any. A stream that several layers use is one input.
func blendPlane(g *graph.Graph, s scene.Scene, layers []layer, name string, coverage graph.Stream) (graph.Stream, error) {
	type use struct {
		graph.Stream
		start int
	}
	var inputs []graph.Stream
	numbers := map[use]int{{}: scene.None}
	number := func(in graph.Stream, start int) int {
		u := use{Stream: in}
		if in.Node != nil && in.Type().Outer().Size > 1 {
			u.start = start
		}
		if _, ok := numbers[u]; !ok {
			numbers[u], inputs = len(inputs), append(inputs, in)
		}
		return numbers[u]
	}
	s.Coverage = name == "a"
	for _, l := range layers {
		samples, ok := l.sprite.Member(name)
		if !ok {
			samples = l.sprite.Streams[0] // it gives the size
		}
		alpha, _ := l.sprite.Member("a")
		l.Samples, l.Alpha, l.Moves = number(samples, l.Start), number(alpha, l.Start), number(l.moves, l.Start)
		s.Layers = append(s.Layers, l.Layer)
	}
	if s.Straighten = coverage.Node != nil; s.Straighten {
		inputs = append(inputs, coverage)
	}
	out, err := applyNamed(g, scene.BlendTask, task.Args{scene.Param: task.Text(s.String())}, inputs...)
	if err != nil {
		return graph.Stream{}, err
	}
	return out[0], nil
}

// matchSprites gives every sprite the depth and the kind of planes that the
// backmost has, with full-size chroma. Grey becomes RGB unless all are grey.
func matchSprites(layers []layer) error {
	back := layers[0].sprite
	depth := func(v value) int { return v.Streams[0].Type().Elem.Depth() }
	colours := func(v value) int { return len(v.planes().Names) }
	if !slices.ContainsFunc(layers, func(l layer) bool { return colours(l.sprite) > 2 || depth(l.sprite) != depth(back) }) {
		return nil
	}
	model := conversion{toYUV: back.isYUV() && colours(back) > 2, depth: depth(back)}
	if model.toYUV {
		model.canvas = back.Layout().Matrix()
		model.chroma, model.scope = "444", map[bool]string{false: "limited", true: "full"}[back.fullRange()]
	}
	done := map[string]value{} // many layers may share a sprite
	for i, l := range layers {
		key := fmt.Sprint(l.sprite.Streams, l.sprite.Tags)
		if _, ok := done[key]; !ok {
			c := model
			if _, tagged := l.sprite.Layout().Tag(rangeTag); colours(l.sprite) < 3 && !tagged {
				l.sprite.Tags = append(slices.Clone(l.sprite.Tags), ranges["full"]) // as a picture of it would be
			}
			if err := c.check(l.sprite); err != nil {
				return err
			}
			if done[key] = c.convert(); c.err != nil {
				return c.err
			}
		}
		layers[i].sprite = done[key]
	}
	return nil
}
