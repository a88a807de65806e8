package separable

import (
	"slices"
	"strconv"
	"strings"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

var dtypeParam = task.Param{
	Name: "dtype", Default: task.Text("same"),
	Doc: `The type of the result, such as "f32". "same" is that of in. Values are not rescaled; whole ones are rounded, and limited to their range.`,
}

// declare completes a task, whose Bind makes a filter.
func declare(t task.Task) *task.Task {
	t.Params = append(t.Params, dtypeParam)
	t.Reference, t.Variants, t.Version = reference, slices.Concat(vectorVariants(), []task.Variant{openCL}), "2"
	return &t
}

// badParam returns the error for a parameter that must be something else.
func badParam(c *task.Call, name, want string) error {
	i := slices.IndexFunc(c.Task.Params, func(p task.Param) bool { return p.Name == name })
	return &task.ParamError{Param: c.Task.Params[i], Value: c.Args[name], Want: want}
}

// numbers reads numbers from least to greatest that lie between separators.
func numbers(text, separator string, least, greatest float64) ([]float64, bool) {
	var all []float64
	for word := range strings.SplitSeq(text, separator) {
		x, err := strconv.ParseFloat(strings.TrimSpace(word), 64)
		if err != nil || !(x >= least && x <= greatest) {
			return nil, false
		}
		all = append(all, x)
	}
	return all, true
}

// withTag returns tags in which the one that starts with prefix has another value.
func withTag(l stream.Layout, prefix, value string) []string {
	tags := slices.Clone(l.Tags)
	i := slices.IndexFunc(tags, func(tag string) bool { return strings.HasPrefix(tag, prefix) })
	if i < 0 {
		return append(tags, prefix+value)
	}
	tags[i] = prefix + value
	return tags
}

// supply gives a parameter a value, unless the call has one.
func supply(args task.Args, name string, v task.Value) {
	if _, given := args[name]; !given {
		args[name] = v
	}
}
