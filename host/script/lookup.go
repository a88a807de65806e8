package script

import (
	"errors"
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/task"
)

// lookup calls the task of that name, and first makes a stream of a list.
func lookup(_ *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var samples, entries starlark.Value
	if err := starlark.UnpackArgs(b.Name(), args, kwargs, "in", &samples, "table", &entries); err != nil {
		return nil, err
	}
	in, ok := samples.(value)
	if !ok {
		return nil, fmt.Errorf("lookup: it maps a stream or a video, not %s", describe(samples))
	}
	table, ok := entries.(value)
	if !ok {
		var err error
		if table, err = tableOf(entries, in); err != nil {
			return nil, named(b.Name(), err)
		}
	}
	t, err := taskNamed(in.graph(), b.Name())
	if err != nil {
		return nil, err
	}
	out, err := taskFunction{t}.apply(in.graph(), []value{in, table}, nil)
	if err != nil {
		return nil, err
	}
	return in.computed(out[0].(value).planes().Streams), nil
}

// tableOf makes a stream of a list. It has the type of like if that holds every
// number, and else the first of some wider types that does.
func tableOf(list starlark.Value, like value) (v value, err error) {
	items, ok := list.(starlark.Sequence)
	if !ok || items.Len() == 0 {
		return v, fmt.Errorf("the table is %s; pass a stream or a list of numbers", describe(list))
	}
	types := []string{expr.TypeName(like.Streams[0].Type().Elem), "u8", "i16", "i32", "i64", "u64"}
	var text strings.Builder
	for item := range starlark.Elements(items) {
		switch item.(type) {
		case starlark.Int:
		case starlark.Float:
			types = []string{"f32", "f64"}
		default:
			return v, fmt.Errorf("the table holds %s; give it only numbers", describe(item))
		}
		text.WriteString(item.String() + " ")
	}
	for _, dtype := range types {
		if out, err := applyNamed(like.graph(), "numbers", task.Args{"values": task.Text(text.String()), "dtype": task.Text(dtype)}); err == nil {
			return single(out[0]), nil
		}
	}
	return v, errors.New("no integer type holds all of the table; write one of its numbers as a float")
}
