package script

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// spawnName names the function of scripts, and the task that it calls.
const spawnName = "spawn"

// jobKey holds, in a thread, the job whose functions can be spawned.
const jobKey = "job"

// spawnTask returns the task that runs a function of the script. Its arguments
// are plain data, and its hash covers the script's text.
func (j *Job) spawnTask() *task.Task {
	t := &task.Task{
		Name: spawnName, Doc: "Run a function of the script, with access to samples.",
		In: []task.Port{{Name: "inputs", Many: true}}, Out: []task.Port{{Name: "results", Many: true}},
		Spawn: graph.Spawn(j.runSpawned), Version: fmt.Sprintf("%x", sha256.Sum256([]byte(j.text))),
	}
	for _, name := range []string{"function", "options", "values"} {
		t.Params = append(t.Params, task.Param{Name: name, Default: task.Text("")})
	}
	t.Bind = func(c *task.Call) error {
		v, err := valuesOf(c)
		for _, result := range v.Out {
			for _, m := range result.Members {
				c.Write(m.Type)
			}
		}
		return err
	}
	return t
}

// values says how the streams of a call of spawn make up streams and videos.
type values struct{ In, Out []stream.Layout }

func valuesOf(c *task.Call) (v values, err error) {
	if err := json.Unmarshal([]byte(c.Text("values")), &v); err != nil {
		return values{}, err
	}
	streams := 0
	for _, l := range v.In {
		streams += len(l.Members)
	}
	if streams != len(c.In) || slices.ContainsFunc(slices.Concat(v.In, v.Out), func(l stream.Layout) bool { return l.Check() != nil }) {
		return values{}, errors.New("its values do not describe its streams")
	}
	return v, nil
}

// group makes values of streams, by their layouts.
func group(layouts []stream.Layout, streams []graph.Stream) (grouped starlark.Tuple) {
	for _, l := range layouts {
		b := graph.Bundle{Streams: slices.Clone(streams[:len(l.Members)]), Tags: l.Tags}
		for _, m := range l.Members {
			b.Names = append(b.Names, m.Name)
		}
		grouped, streams = append(grouped, value{b}), streams[len(l.Members):]
	}
	return grouped
}

// ungroup undoes group.
func ungroup(given starlark.Tuple) (layouts []stream.Layout, streams []graph.Stream, err error) {
	for _, item := range given {
		v, ok := item.(value)
		if !ok {
			return nil, nil, fmt.Errorf("%s is not a stream or a video", describe(item))
		}
		layouts, streams = append(layouts, v.Layout()), append(streams, v.Streams...)
	}
	return layouts, streams, nil
}

// oneOrMany returns a lone value by itself, as a call of a task does.
func oneOrMany(results starlark.Tuple) starlark.Value {
	if len(results) == 1 {
		return results[0]
	}
	return results
}

// spawn(function, inputs..., like = ..., options...) returns what the function
// will give when it runs, with the samples of the inputs at hand.
func spawn(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	j := thread.Local(jobKey).(*Job)
	if len(args) < 2 {
		return nil, errors.New("spawn: pass a function, then its streams or videos, as in spawn(settle, video)")
	}
	function, ok := args[0].(*starlark.Function)
	if !ok || j.globals[function.Name()] != starlark.Value(function) {
		return nil, errors.New("spawn: it runs a function that a def at the top of the script defines; pass what that needs as arguments")
	}
	var v values
	like, options := args[1], new(starlark.Dict)
	for _, kv := range kwargs {
		if kv[0] == starlark.String("like") {
			like = kv[1]
		} else if _, err := literal(kv[1].String()); err != nil || options.SetKey(kv[0], kv[1]) != nil {
			return nil, fmt.Errorf("spawn: option %s is %s; pass streams and videos by position, and numbers, strings or lists of them by name", kv[0], describe(kv[1]))
		}
	}
	var in []graph.Stream
	if v.In, in, err = ungroup(args[1:]); err != nil {
		return nil, fmt.Errorf("spawn: %w; pass it by name", err)
	}
	if v.Out, err = layoutsLike(like); err != nil {
		return nil, err
	}
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	out, err := g.Apply(j.tasks[spawnName], task.Args{
		"function": task.Text(function.Name()), "options": task.Text(options.String()), "values": task.Text(string(text)),
	}, in...)
	if err != nil {
		return nil, err
	}
	return oneOrMany(group(v.Out, out)), nil
}

// layoutsLike reads a value, a pair of a type and a shape, or a list of those.
func layoutsLike(like starlark.Value) (layouts []stream.Layout, err error) {
	items := starlark.Tuple{like}
	if list, ok := like.(*starlark.List); ok && list.Len() > 0 {
		items = slices.Collect(list.Elements())
	}
	for _, item := range items {
		layout, ok := example(item)
		if v, isValue := item.(value); isValue {
			layout = v.Layout()
		} else if !ok {
			return nil, fmt.Errorf(`spawn: like is %.60s; give a stream, a video, a type and a shape such as ("f32", [16, 3]), or a list of those; a shape has at most %d sizes`,
				like.String(), stream.MaxRank)
		}
		layouts = append(layouts, layout)
	}
	return layouts, nil
}

// literal reads the text of plain data.
func literal(text string) (starlark.Value, error) {
	thread := &starlark.Thread{}
	thread.SetMaxExecutionSteps(MaxSteps)
	return starlark.EvalOptions(&syntax.FileOptions{Set: true}, thread, spawnName, text,
		starlark.StringDict{"inf": starlark.Float(math.Inf(1)), "nan": starlark.Float(math.NaN())})
}

// runSpawned calls the function of a call of spawn.
func (j *Job) runSpawned(ctx context.Context, s *graph.Scope, c *task.Call, in []graph.Stream) ([]graph.Stream, error) {
	v, _ := valuesOf(c) // Bind has accepted them
	function, found := j.globals[c.Text("function")].(*starlark.Function)
	given, _ := literal(c.Text("options"))
	options, ok := given.(*starlark.Dict)
	if !found || !ok || slices.ContainsFunc(options.Keys(), func(k starlark.Value) bool { return k.Type() != "string" }) {
		return nil, fmt.Errorf("%s: the script has no such function as %v", j.At(), c)
	}
	result, err := j.call(ctx, &s.Graph, func(thread *starlark.Thread) (starlark.Value, error) {
		thread.SetLocal(spawnedKey, spawned{ctx, s})
		return starlark.Call(thread, function, group(v.In, in), options.Items())
	})
	if err != nil {
		return nil, err
	}
	results := starlark.Tuple{result}
	if list, ok := result.(starlark.Sequence); ok {
		results = slices.Collect(starlark.Elements(list))
	}
	at := line(function.Position())
	if len(results) != len(v.Out) || slices.ContainsFunc(results, func(r starlark.Value) bool { return !isValue(r) }) {
		return nil, fmt.Errorf("%s: %s returned %s; return a stream or a video for each of the %d that like gives", at, function.Name(), describe(result), len(v.Out))
	}
	var out []graph.Stream
	for i, like := range v.Out {
		got := results[i].(value)
		for _, m := range like.Members {
			member, ok := got.Member(m.Name)
			if !ok {
				return nil, fmt.Errorf("%s: %s returned %v, which lacks the member %q that like has; return a value like that", at, function.Name(), got, m.Name)
			}
			out = append(out, member)
		}
	}
	return out, nil
}
