package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/task"
)

// builtins returns the functions that a script can call besides Starlark's own.
func builtins(tasks task.Registry) starlark.StringDict {
	all := starlark.StringDict{
		"feedback": starlark.NewBuiltin("feedback", feedback),
		"range":    starlark.NewBuiltin("range", boundedRange),
	}
	for name, t := range tasks {
		all[name] = starlark.NewBuiltin(name, taskFunction{t}.call)
	}
	addArithmetic(all)
	addReductions(all)
	addRearranging(all)
	all["lookup"] = starlark.NewBuiltin("lookup", lookup)
	all["to_rgb"] = starlark.NewBuiltin("to_rgb", convertColour)
	all["to_yuv"] = starlark.NewBuiltin("to_yuv", convertColour)
	all["after"] = starlark.NewBuiltin("after", after)
	all[spawnName] = starlark.NewBuiltin(spawnName, spawn)
	all["compute"] = starlark.NewBuiltin("compute", computeNow)
	all["value"] = starlark.NewBuiltin("value", numbersOf)
	addScenes(all)
	addLibrary(all)
	return all
}

// Reserved reports whether a name has a meaning in every script, whatever its tasks.
func Reserved(name string) bool {
	return name == "main" || starlark.Universe.Has(name) || builtins(nil).Has(name)
}

// boundedRange refuses a range too long to walk, because a built-in such as
// max would walk it with no regard for the step limit or an interrupt.
func boundedRange(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	r, err := starlark.Call(thread, starlark.Universe["range"], args, kwargs)
	if err == nil && uint(starlark.Len(r)) > MaxSteps {
		return nil, fmt.Errorf("%v is longer than the limit of %d steps", r, MaxSteps)
	}
	return r, err
}

// feedback(like, body) calls body with the result that body is about to return.
func feedback(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var (
		given starlark.Value
		body  starlark.Callable
	)
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "like", &given, "body", &body); err != nil {
		return nil, err
	}
	like, ok := given.(value)
	if !ok {
		return nil, fmt.Errorf("feedback: like is %s; pass a stream or a video of the loop's type", describe(given))
	}
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	at := g.At
	var open []graph.Stream
	for _, plane := range like.planes().Streams {
		s, err := g.Feedback(plane)
		if err != nil {
			return nil, err
		}
		open = append(open, s)
	}
	returned, err := starlark.Call(thread, body, starlark.Tuple{like.withPlanes(open)}, nil)
	if err != nil {
		return nil, err
	}
	result, ok := returned.(value)
	if !ok {
		return nil, fmt.Errorf("feedback: its body returned %s; return a %s like the one it was given", describe(returned), like.Type())
	}
	if want, got := like.planes().Names, result.planes().Names; !slices.Equal(want, got) {
		return nil, fmt.Errorf("feedback: its body was given planes %v but returned %v; return the same planes", want, got)
	}
	g.At = at
	for i, plane := range result.planes().Streams {
		if err := g.Close(open[i], plane); err != nil {
			return nil, err
		}
	}
	return result, nil
}
