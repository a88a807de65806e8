package script

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/scene"
	"github.com/accelnode/accelnode/host/stream"
)

// A layer is a sprite with its place in a scene. It has no streams of its own:
// over draws it.
type layer struct {
	scene.Layer
	sprite value
	moves  graph.Stream // if its path is a stream
	z      float64
}

func (l *layer) Type() string          { return "layer" }
func (l *layer) String() string        { return fmt.Sprintf("layer(%v)", l.sprite) }
func (l *layer) Freeze()               {}
func (l *layer) Truth() starlark.Bool  { return true }
func (l *layer) Hash() (uint32, error) { return 0, errors.New("a layer cannot be a key") }

// newLayer returns a sprite at the top left. A still stays for ever, and a video
// goes when it ends.
func newLayer(given starlark.Value, start int) (*layer, error) {
	sprite, ok := given.(value)
	if !ok {
		return nil, fmt.Errorf("a sprite is a picture, a video or a shape(), not %s", describe(given))
	}
	t := sprite.Streams[0].Type()
	if len(t.Dims) != 3 || t.Elem.Kind != stream.Unsigned || t.Elem.Bits > 16 {
		return nil, fmt.Errorf("a sprite has 8 to 16-bit samples over x, y and t, but this one is %v; convert it to a picture", t)
	}
	l := &layer{Layer: scene.Layer{Start: start, Stop: stream.Open, Path: []scene.Key{{start}}}, sprite: value{sprite.video()}}
	if frames := t.Outer().Size; frames > 1 {
		l.Stop = min(start+frames, stream.Open)
	}
	return l, nil
}

// place(sprite, path, z, start, stop) returns a layer.
func place(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var (
		sprite, path starlark.Value
		z            starlark.Value = starlark.Float(0)
		start, stop                 = 0, math.MinInt
	)
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "sprite", &sprite, "path", &path, "z?", &z, "start?", &start, "stop??", &stop); err != nil {
		return nil, err
	}
	l, err := newLayer(sprite, start)
	if err == nil {
		err = l.follow(path)
	}
	if err == nil {
		if stop != math.MinInt {
			l.Stop = min(stop, stream.Open)
		}
		err = l.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("place: %w", err)
	}
	var ok bool
	if l.z, ok = starlark.AsFloat(z); !ok {
		return nil, fmt.Errorf("place: z takes a number, not %s", describe(z))
	}
	return l, nil
}

// follow reads a path: a point, a list of one for each frame, a dict of them by
// frame, or a stream of them.
func (l *layer) follow(path starlark.Value) error {
	add := func(frame int, point starlark.Value) error {
		x, y, ok := pair(point)
		if l.Path = append(l.Path, scene.Key{frame, x, y}); !ok {
			return fmt.Errorf("the path has %.40s in frame %d; give a point (x, y)", point, frame)
		}
		return nil
	}
	l.Path = nil
	if _, _, ok := pair(path); ok {
		return add(l.Start, path)
	}
	switch path := path.(type) {
	case value:
		if t := path.Streams[0].Type(); len(t.Dims) != 2 || t.Dims[0].Size != 2 {
			return fmt.Errorf("the path is %v; give an array of shape [frames, 2]", t)
		}
		whole, err := compute("path", "i32", path)
		if err == nil {
			l.moves, l.Path = whole.(value).Streams[0], []scene.Key{{l.Start}}
		}
		return err
	case *starlark.Dict:
		for key, point := range path.Entries() {
			frame, err := starlark.AsInt32(key)
			if err != nil {
				return fmt.Errorf("the path has the key %.40s; give the number of a frame", key)
			}
			if err := add(frame, point); err != nil {
				return err
			}
		}
		slices.SortFunc(l.Path, func(a, b scene.Key) int { return a[0] - b[0] })
	case starlark.Sequence:
		for point := range starlark.Elements(path) {
			if err := add(l.Start+len(l.Path), point); err != nil {
				return err
			}
		}
	default:
		return fmt.Errorf("the path is %s; give (x, y), a list of those, {frame: (x, y), ...} or an array", describe(path))
	}
	return nil
}

// pair reads two numbers, to the nearest whole ones.
func pair(v starlark.Value) (x, y int, ok bool) {
	list, ok := v.(starlark.Indexable)
	if !ok || list.Len() != 2 {
		return 0, 0, false
	}
	var n [2]int
	for i := range n {
		f, isNumber := starlark.AsFloat(list.Index(i))
		n[i], ok = int(math.Floor(f+0.5)), ok && isNumber && math.Abs(f) < stream.MaxElems
	}
	return n[0], n[1], ok
}

// end returns the frame after the last in which the layer changes.
func (l *layer) end() int {
	end := l.Path[len(l.Path)-1][0] + 1
	if l.moves.Node != nil && l.moves.Type().Outer().Size != stream.Open {
		end = l.Start + l.moves.Type().Outer().Size
	}
	if l.Stop != stream.Open {
		return l.Stop
	}
	return end
}

// hides reports whether the layer is opaque and covers all of a scene.
func (l *layer) hides(s scene.Scene) bool {
	_, clear := l.sprite.Member("a")
	size := l.sprite.Streams[0].Type().Sizes()
	xs, ys := l.Range(stream.Span{Hi: stream.Open})
	return !clear && l.moves.Node == nil && l.Start == 0 && l.Stop >= s.Frames &&
		xs.Hi <= 1 && ys.Hi <= 1 && xs.Lo+size[0] >= s.Width && ys.Lo+size[1] >= s.Height
}
