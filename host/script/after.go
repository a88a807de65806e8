package script

import (
	"fmt"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/graph"
)

// after(later, first) returns later, whose tasks now start only once all of
// first is computed.
func after(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var given [2]starlark.Value
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "later", &given[0], "first", &given[1]); err != nil {
		return nil, err
	}
	var planes [2][]graph.Stream
	for i, arg := range given {
		v, ok := arg.(value)
		if !ok {
			return nil, fmt.Errorf("after: it orders streams and videos, not %s", describe(arg))
		}
		planes[i] = v.planes().Streams
	}
	g, err := building(thread)
	if err != nil {
		return nil, err
	}
	for _, later := range planes[0] {
		for _, first := range planes[1] {
			if err := g.After(later, first); err != nil {
				return nil, err
			}
		}
	}
	return given[0], nil
}
