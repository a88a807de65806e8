package script

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

// A value is a stream or a video in a script. A lone stream has the attributes
// of a video whose one plane it is, so an array of frames passes as mono video.
type value struct{ graph.Bundle }

// videoMembers lists the streams that a video can have, in order.
var videoMembers = append(slices.Clone(stream.Planes), stream.Params, stream.Checksum)

func single(s graph.Stream) value { return value{graph.Single(s)} }

func (v value) isVideo() bool { return v.Names[0] != stream.Data }

// video returns v as a bundle of planes.
func (v value) video() graph.Bundle {
	if v.isVideo() {
		return v.Bundle
	}
	return graph.Bundle{Names: stream.Planes[:1], Streams: v.Streams, Tags: v.Tags}
}

// planes returns the picture streams of v.
func (v value) planes() (p graph.Bundle) {
	b := v.video()
	for i, name := range b.Names {
		if slices.Contains(stream.Planes, name) {
			p.Names, p.Streams = append(p.Names, name), append(p.Streams, b.Streams[i])
		}
	}
	return p
}

// withPlanes returns a value like v with other planes. It keeps the tags and
// frame parameters, but not the checksums, which describe the old picture.
func (v value) withPlanes(planes []graph.Stream) value {
	if !v.isVideo() {
		lone := single(planes[0])
		lone.Tags = v.Tags
		return lone
	}
	b := graph.Bundle{Names: v.planes().Names, Streams: slices.Clone(planes), Tags: v.Tags}
	if params, ok := v.Member(stream.Params); ok {
		b.Names, b.Streams = append(b.Names, stream.Params), append(b.Streams, params)
	}
	return value{b}
}

func (v value) Type() string {
	if v.isVideo() {
		return "video"
	}
	return "stream"
}

func (v value) String() string {
	if !v.isVideo() {
		return v.Streams[0].Type().String()
	}
	parts := make([]string, len(v.Names))
	for i, name := range v.Names {
		parts[i] = fmt.Sprintf("%s: %v", name, v.Streams[i].Type())
	}
	return "video(" + strings.Join(parts, ", ") + ")"
}

func (v value) Freeze()               {}
func (v value) Truth() starlark.Bool  { return true }
func (v value) Hash() (uint32, error) { return 0, fmt.Errorf("a %s cannot be a key", v.Type()) }

// CompareSameType makes == and != ask whether two values are the same streams.
func (v value) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, fmt.Errorf("%s %s %s not implemented", v.Type(), op, other.Type())
	}
	return slices.Equal(v.Streams, other.(value).Streams) == (op == syntax.EQL), nil
}

func (v value) AttrNames() []string {
	return append([]string{"planes", "width", "height", "frames", "shape", "depth", "subsampling", "dtype", "tags", "rate", "replace", "with_tags"}, videoMembers...)
}

func (v value) Attr(name string) (starlark.Value, error) {
	if s, ok := v.video().Member(name); ok {
		return single(s), nil
	}
	t := v.Streams[0].Type()
	switch name {
	case "planes":
		var planes starlark.Tuple
		for _, s := range v.planes().Streams {
			planes = append(planes, single(s))
		}
		return planes, nil
	case "width":
		return size(t, t.Dim("x")), nil
	case "height":
		return size(t, t.Dim("y")), nil
	case "frames":
		return size(t, t.Dim("t")), nil
	case "shape":
		var shape starlark.Tuple
		for d := range slices.Backward(t.Dims) {
			shape = append(shape, size(t, d))
		}
		return shape, nil
	case "depth":
		if t.Elem.Kind != stream.Unsigned {
			return starlark.MakeInt(t.Elem.Bits), nil
		}
		return starlark.MakeInt(t.Elem.Depth()), nil
	case "subsampling":
		if t.Dim("x") < 0 || t.Dim("y") < 0 {
			return starlark.None, nil
		}
		return starlark.Tuple{starlark.MakeInt(v.subsampling("x")), starlark.MakeInt(v.subsampling("y"))}, nil
	case "dtype":
		return starlark.String(fmt.Sprint(t.Elem.Kind, t.Elem.Bits)), nil
	case "tags":
		tags := make(starlark.Tuple, len(v.Tags))
		for i, tag := range v.Tags {
			tags[i] = starlark.String(tag)
		}
		return tags, nil
	case "rate":
		text, _ := v.Layout().Tag(stream.RateTag)
		if rate, err := strconv.Atoi(text); err == nil {
			return starlark.MakeInt(rate), nil
		}
		return starlark.None, nil
	case "with_tags":
		return starlark.NewBuiltin(name, v.withTags), nil
	case "replace":
		return starlark.NewBuiltin(name, v.replace), nil
	}
	if slices.Contains(videoMembers, name) {
		return starlark.None, nil
	}
	return nil, nil // Starlark reports it, with the nearest name
}

// size gives None for a dimension that is absent or open.
func size(t stream.Type, d int) starlark.Value {
	if d < 0 || t.Dims[d].Size == stream.Open {
		return starlark.None
	}
	return starlark.MakeInt(t.Dims[d].Size)
}

// withTags returns v with other tags.
func (v value) withTags(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var tags starlark.Iterable
	if err := starlark.UnpackPositionalArgs(b.Name(), args, kwargs, 1, &tags); err != nil {
		return nil, err
	}
	v.Tags = nil
	for tag := range starlark.Elements(tags) {
		text, ok := starlark.AsString(tag)
		if !ok {
			return nil, fmt.Errorf(`with_tags: a tag is a string such as "rate=48000", not %s`, describe(tag))
		}
		v.Tags = append(v.Tags, text)
	}
	return v, nil
}

// replace returns a video with some members replaced, added or, by None, removed.
func (v value) replace(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(args) > 0 {
		return nil, errors.New("replace: name each member, as in replace(y = luma)")
	}
	members := map[string]graph.Stream{}
	for i, name := range v.video().Names {
		members[name] = v.Streams[i]
	}
	for _, kv := range kwargs {
		name, _ := starlark.AsString(kv[0])
		switch s, ok := kv[1].(value); {
		case !slices.Contains(videoMembers, name):
			return nil, fmt.Errorf("replace: a video has no member %q; its members are [%s]", name, strings.Join(videoMembers, ", "))
		case kv[1] == starlark.None:
			delete(members, name)
		case ok && !s.isVideo():
			members[name] = s.Streams[0]
		default:
			return nil, fmt.Errorf("replace: member %q takes a stream or None, not %s", name, describe(kv[1]))
		}
	}
	b := graph.Bundle{Tags: v.Tags}
	for _, name := range videoMembers {
		if s, ok := members[name]; ok {
			b.Names, b.Streams = append(b.Names, name), append(b.Streams, s)
		}
	}
	_, luma := b.Member(stream.YUVPlanes[0])
	if _, red := b.Member(stream.RGBPlanes[0]); luma == red {
		return nil, errors.New("replace: a video needs its y plane or its r plane, and not both")
	}
	if err := b.Layout().Check(); err != nil {
		return nil, fmt.Errorf("replace: %w", err)
	}
	return value{b}, nil
}
