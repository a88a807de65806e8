package script

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
)

// A taskFunction is a task as scripts call it: streams by position or by the
// name of their port, and parameters by name.
type taskFunction struct{ *task.Task }

func (f taskFunction) call(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	in, params, err := f.unpack(args, kwargs)
	if err != nil {
		return nil, fmt.Errorf("task %q: %w", f.Name, err)
	}
	results, err := f.apply(g, in, params)
	if err != nil {
		return nil, err
	}
	return oneOrMany(results), nil
}

// apply adds the task to the graph once, or once for each plane if it is given
// videos. Plain streams go to every one of those calls.
func (f taskFunction) apply(g *graph.Graph, in []value, params task.Args) (starlark.Tuple, error) {
	like, calls := single(graph.Stream{}), 1 // with no video, the results are lone streams
	if first := slices.IndexFunc(in, value.isVideo); first >= 0 {
		like, calls = in[first], len(in[first].planes().Names)
	}
	for i, v := range in {
		if want, got := like.planes().Names, v.planes().Names; v.isVideo() && !slices.Equal(want, got) {
			return nil, fmt.Errorf("task %q: port %q has planes %v, but the video before it has %v; give both the same format, or pass single planes such as video.y",
				f.Name, f.Input(i).Name, got, want)
		}
	}
	if f.Adapt != nil {
		like.Tags = f.Adapt(params, in[0].Layout())
	}
	planes := make([][]graph.Stream, len(f.Out))
	for plane := range calls {
		streams := make([]graph.Stream, len(in))
		for i, v := range in {
			if streams[i] = v.Streams[0]; v.isVideo() {
				streams[i] = v.planes().Streams[plane]
			}
		}
		out, err := g.Apply(f.Task, params, streams...)
		if err != nil {
			return nil, err
		}
		if out[0].Node.Call.Rates != nil { // the results are no pictures
			if calls > 1 {
				return nil, fmt.Errorf("task %q gives a list of samples, so it takes one plane at a time; pass single planes such as video.y", f.Name)
			}
			like = single(graph.Stream{})
		}
		for port, s := range out {
			planes[port] = append(planes[port], s)
		}
	}
	results := make(starlark.Tuple, len(planes))
	for port := range results {
		results[port] = like.withPlanes(planes[port])
	}
	return results, nil
}

// unpack sorts a call's arguments into inputs, in order of port, and parameters.
func (f taskFunction) unpack(args starlark.Tuple, kwargs []starlark.Tuple) ([]value, task.Args, error) {
	ports := make([]starlark.Value, len(f.In))
	copy(ports, args)
	if last := len(f.In) - 1; len(args) > len(f.In) {
		if last < 0 || !f.In[last].Many {
			return nil, nil, fmt.Errorf("it has %d ports but was given %d arguments by position; pass parameters by name, as in %s", len(f.In), len(args), Signature(f.Task))
		}
		ports[last] = args[last:]
	}
	params := task.Args{}
	for _, kv := range kwargs {
		name, _ := starlark.AsString(kv[0])
		port := slices.IndexFunc(f.In, func(p task.Port) bool { return p.Name == name })
		switch {
		case port >= 0 && ports[port] != nil:
			return nil, nil, fmt.Errorf("port %q is given twice; pass it by position or by name", name)
		case port >= 0:
			ports[port] = kv[1]
		case !slices.ContainsFunc(f.Params, func(p task.Param) bool { return p.Name == name }):
			return nil, nil, fmt.Errorf("it has no port or parameter %q; call it as %s", name, Signature(f.Task))
		default:
			v, ok := parameter(kv[1])
			if !ok {
				return nil, nil, fmt.Errorf("parameter %q takes a 64-bit number or a string, not %s", name, describe(kv[1]))
			}
			params[name] = v
		}
	}
	var in []value
	for i, port := range f.In {
		values, err := portValues(port, ports[i])
		if err != nil {
			return nil, nil, err
		}
		in = append(in, values...)
	}
	return in, params, nil
}

// portValues checks the argument of a port. For a port that takes many streams,
// it spreads out a list, and the planes of each video.
func portValues(port task.Port, arg starlark.Value) ([]value, error) {
	if arg == nil {
		return nil, fmt.Errorf("port %q has no stream; pass one for it", port.Name)
	}
	items := starlark.Tuple{arg}
	if list, ok := arg.(starlark.Sequence); ok && port.Many {
		items = slices.Collect(starlark.Elements(list))
	}
	var values []value
	for _, item := range items {
		v, ok := item.(value)
		if !ok {
			return nil, fmt.Errorf("port %q is given %s; pass a stream or a video", port.Name, describe(item))
		}
		if !port.Many {
			return []value{v}, nil
		}
		for _, s := range v.planes().Streams {
			values = append(values, single(s))
		}
	}
	return values, nil
}

// parameter converts the value of a task's parameter. True and False are 1 and 0.
func parameter(v starlark.Value) (task.Value, bool) {
	switch v := v.(type) {
	case starlark.Bool:
		if v {
			return task.Int(1), true
		}
		return task.Int(0), true
	case starlark.Int:
		n, ok := v.Int64()
		return task.Int(int(n)), ok
	case starlark.Float:
		return task.Float(float64(v)), true
	case starlark.String:
		return task.Text(string(v)), true
	default:
		return task.Value{}, false
	}
}

// Signature gives a call of the task as a script would write it, with the
// parameters at their defaults.
func Signature(t *task.Task) string {
	var args []string
	for _, p := range t.In {
		if args = append(args, p.Name); p.Many {
			args[len(args)-1] += "..."
		}
	}
	for _, p := range t.Params {
		args = append(args, fmt.Sprintf("%s = %v", p.Name, p.Default))
	}
	return fmt.Sprintf("%s(%s)", t.Name, strings.Join(args, ", "))
}
