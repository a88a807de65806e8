package pack

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// An Example is a call that a pack offers for checking and timing.
type Example struct {
	// At is its place in the manifest, as file:line.
	At string
	// Call has bounded inputs. Its task has the variants of this pack and of
	// those loaded before it.
	Call *task.Call
	// Tolerance is how far any variant's float lanes may be from Expected.
	Tolerance float64

	inputs, expected []string // paths; an input that is only a type has none
}

// Fill writes the example's npy inputs into views of any boxes, one for each
// input, edges included. It leaves the inputs that are only types as they are.
func (e Example) Fill(ctx context.Context, in []stream.View) error {
	for i, path := range e.inputs {
		if path == "" {
			continue
		}
		t, edge := e.Call.In[i], e.Call.Reads[i].Edge
		whole, err := readArray(ctx, path, t)
		if err != nil {
			return err
		}
		stream.Fill(in[i], t.Elem, edge.Value, t.Sizes())
		stream.Gather(in[i], whole, edge.Rule, t.Sizes())
	}
	return nil
}

// Expected returns the whole of each output for the inputs that Fill gives, or
// nil if the manifest names no files for them.
func (e Example) Expected(ctx context.Context) (out []stream.View, err error) {
	for i, path := range e.expected {
		v, err := readArray(ctx, path, e.Call.Out[i])
		if err != nil {
			return nil, err
		}
		out = append(out, v)
	}
	return out, nil
}

// An exampleEntry is an example that awaits its task's variants.
type exampleEntry struct {
	*table
	of               *task.Task
	tolerance        float64
	args             task.Args
	inputs, expected []string
}

func (l *loader) readExamples(t *table, of *task.Task, tolerance float64) (entries []exampleEntry) {
	for _, x := range t.tables("example") {
		e := exampleEntry{x, of, tolerance, task.Args{}, x.texts("inputs"), x.texts("expected")}
		args := as[map[string]any](x, "args", x.get("args"), "a table, as in { radius = 2 }")
		for _, key := range slices.Sorted(maps.Keys(args)) {
			name := key
			if i := slices.IndexFunc(of.Params, func(p task.Param) bool { return strings.EqualFold(p.Name, key) }); i >= 0 {
				name = of.Params[i].Name
			}
			e.args[name] = x.value("args", args[key])
		}
		entries = append(entries, e)
	}
	l.examples = append(l.examples, entries...)
	return entries
}

func (l *loader) addExample(x exampleEntry) {
	e := Example{At: x.at(""), Tolerance: x.tolerance, inputs: make([]string, len(x.inputs))}
	types := make([]stream.Type, len(x.inputs))
	var err error
	for i, text := range x.inputs {
		if strings.EqualFold(filepath.Ext(text), ".npy") {
			e.inputs[i], types[i], err = l.array(text)
		} else {
			types[i], err = parseType(text)
		}
		if err != nil {
			x.check("inputs", err)
			return
		}
	}
	if e.Call, err = x.of.Call(x.args, types...); err != nil {
		x.fail("", "the example: %s", err.Error()) // a bad argument here is no mistake in the command line
		return
	}
	if len(x.expected) > 0 && (len(x.expected) != len(e.Call.Out) || slices.Contains(e.inputs, "")) {
		x.fail("expected", "expected needs an npy file for each of the %d outputs, and one for each input too", len(e.Call.Out))
		return
	}
	for i, name := range x.expected {
		path, t, err := l.array(name)
		if err == nil {
			err = checkHolds(name, t, e.Call.Out[i])
		}
		x.check("expected", err)
		e.expected = append(e.expected, path)
	}
	l.pack.Examples = append(l.pack.Examples, e)
}

// array returns the path and type of an npy file in the pack.
func (f *folder) array(name string) (path string, t stream.Type, err error) {
	if path, _, err = f.locate(name); err != nil {
		return "", t, err
	}
	if !strings.EqualFold(filepath.Ext(name), ".npy") {
		return "", t, fmt.Errorf("%q is not an npy file", name)
	}
	in, err := media.Open(context.Background(), path, media.Options{})
	if err != nil {
		return "", t, err
	}
	defer in.Close()
	return path, in.Source().Layout().Members[0].Type, nil
}

// checkHolds reports whether an array is a stream as npy stores it, with any
// lanes as its innermost dimension.
func checkHolds(name string, array, t stream.Type) error {
	sizes := t.Sizes()
	if t.Elem.Lanes > 1 {
		sizes = slices.Insert(sizes, 0, t.Elem.Lanes)
	}
	if array.Elem.Kind != t.Elem.Kind || array.Elem.Bits != t.Elem.Bits || !slices.Equal(array.Sizes(), sizes) {
		return fmt.Errorf("%q holds %v, but the stream is %v", name, array, t)
	}
	return nil
}

func readArray(ctx context.Context, path string, t stream.Type) (stream.View, error) {
	in, err := media.Open(ctx, path, media.Options{})
	if err != nil {
		return stream.View{}, err
	}
	defer in.Close()
	array := in.Source().Layout().Members[0].Type
	reader, ok := in.Source().(graph.Reader)
	if !ok || checkHolds(path, array, t) != nil {
		return stream.View{}, fmt.Errorf("%s has changed since its pack was loaded", path)
	}
	v := stream.NewView(t.Elem, t.Box())
	stored := stream.View{Data: v.Data, Box: array.Box(), Stride: make([]int, len(array.Dims))}
	stream.Pack(stored.Stride, stored.Box, array.Elem.Size())
	return v, reader.Read(ctx, 0, stored)
}
