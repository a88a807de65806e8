package script

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

// SoleOutput names the output of a script that returns one value.
const SoleOutput = "out"

// graphKey holds, in a thread, the graph that main is building.
const graphKey = "graph"

// Graph calls main with a layout for each input that is given, and the options that
// are, by name and as users type them. Input slots take the names of main's parameters.
func (j *Job) Graph(ctx context.Context, inputs []stream.Layout, options map[string]string) (*graph.Graph, error) {
	if !j.Takes(len(inputs)) {
		return nil, fmt.Errorf("%s: main takes %d inputs, not %d", j.At(), len(j.Inputs), len(inputs))
	}
	kwargs, err := j.arguments(options)
	if err != nil {
		return nil, err
	}
	g := &graph.Graph{At: j.At()}
	args := make(starlark.Tuple, len(inputs))
	for i, layout := range inputs {
		b, err := g.Input(j.Inputs[i].Name, layout)
		if err != nil {
			return nil, err
		}
		args[i] = value{b}
	}
	result, err := j.call(ctx, g, func(thread *starlark.Thread) (starlark.Value, error) {
		return starlark.Call(thread, j.main, args, kwargs)
	})
	if err != nil {
		return nil, err
	}
	g.At = j.At()
	if err := addOutputs(g, result); err != nil {
		return nil, err
	}
	g.At = ""
	return g, nil
}

// call runs code of the script that adds to a graph.
func (j *Job) call(ctx context.Context, g *graph.Graph, code func(*starlark.Thread) (starlark.Value, error)) (result starlark.Value, err error) {
	err = execute(ctx, func(thread *starlark.Thread) (err error) {
		thread.SetLocal(graphKey, g)
		thread.SetLocal(jobKey, j)
		g.Author = author{thread, j.tasks}
		defer func() { g.Author = nil }()
		result, err = code(thread)
		return err
	})
	return result, err
}

// addOutputs makes output slots of what main returned.
func addOutputs(g *graph.Graph, result starlark.Value) error {
	clock := timer{g, map[string]map[graph.Stream]*big.Rat{}}
	if v, ok := result.(value); ok {
		return g.Output(SoleOutput, clock.timed(v))
	}
	dict, ok := result.(*starlark.Dict)
	if !ok || dict.Len() == 0 {
		return fmt.Errorf(`%s: main returned %s; return a stream, a video, or a dict of them such as {"name": stream}`, g.At, describe(result))
	}
	for key, item := range dict.Entries() {
		name, ok := starlark.AsString(key)
		if !ok || name == "" || strings.ContainsAny(name, "=/") {
			return fmt.Errorf("%s: an output is named %v; name it with a word, so that -o NAME=PATH can ask for it", g.At, key)
		}
		v, ok := item.(value)
		if !ok {
			return fmt.Errorf("%s: output %q is %s; an output is a stream or a video", g.At, name, describe(item))
		}
		if err := g.Output(name, clock.timed(v)); err != nil {
			return err
		}
	}
	return nil
}

// building returns the graph of a thread, set to blame the current line.
func building(thread *starlark.Thread) (*graph.Graph, error) {
	g, ok := thread.Local(graphKey).(*graph.Graph)
	if !ok {
		return nil, errors.New("streams exist only while main runs; move this call into main")
	}
	g.At = innermost(thread.CallStack())
	return g, nil
}

// describe names a value in an error, briefly.
func describe(v starlark.Value) string {
	switch v := v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Float:
		return v.String()
	case starlark.Int:
		return "a number"
	case starlark.Sequence:
		return fmt.Sprintf("a %s of length %d", v.Type(), v.Len())
	default:
		return "a " + v.Type()
	}
}
