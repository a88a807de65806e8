package script

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"github.com/accelnode/accelnode/host/expr"
	"github.com/accelnode/accelnode/host/stream"
)

// readExamples takes the layouts in a script's dict of examples, if it has one.
func (j *Job) readExamples(globals starlark.StringDict) error {
	examples, ok := globals["examples"].(*starlark.Dict)
	if !ok {
		return nil
	}
	j.Examples = map[string]stream.Layout{}
	for key, entry := range examples.Entries() {
		name, _ := starlark.AsString(key)
		if !slices.ContainsFunc(j.Inputs, func(e Entry) bool { return e.Name == name }) {
			return fmt.Errorf("examples: main has no input %v", key)
		}
		layout, ok := example(entry)
		if !ok || slices.Contains(layout.Members[0].Type.Sizes(), stream.Open) {
			return fmt.Errorf(`examples: %q is %.60s; give a type, a shape and any tags, such as ("i16", [48000, 2], ["rate=48000"])`, name, entry)
		}
		j.Examples[name] = layout
	}
	return nil
}

func example(entry starlark.Value) (stream.Layout, bool) {
	var (
		dtype string
		shape starlark.Indexable = starlark.Tuple{}
		tags                     = new(starlark.List)
	)
	fields, _ := entry.(starlark.Tuple)
	err := starlark.UnpackPositionalArgs("examples", fields, nil, 2, &dtype, &shape, &tags)
	e, ok := expr.ParseType(dtype)
	sizes := make([]int, shape.Len())
	for i := range sizes {
		sizes[len(sizes)-1-i], _ = starlark.AsInt32(shape.Index(i)) // Check refuses a 0
		if shape.Index(i) == starlark.None {
			sizes[len(sizes)-1-i] = stream.Open
		}
	}
	layout := stream.Single(stream.Array(e, sizes...))
	for tag := range tags.Elements() {
		text, isText := starlark.AsString(tag)
		layout.Tags, ok = append(layout.Tags, text), ok && isText
	}
	return layout, err == nil && ok && layout.Check() == nil
}
