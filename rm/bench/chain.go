package bench

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// A chain is the graphs of some jobs, each fed by a source or by earlier ones.
type chain struct {
	name   string
	source graph.Reader
	graphs []*graph.Graph
}

func hasOption(j *script.Job, name string) bool {
	return slices.ContainsFunc(j.Options, func(o script.Option) bool { return o.Name == name })
}

func newChain(ctx context.Context, jobs []*script.Job, name string, source graph.Reader, setting map[string]string) (*chain, error) {
	c := &chain{name: name, source: source}
	for i, job := range jobs {
		var layouts []stream.Layout
		for _, in := range job.Inputs {
			layout := source.Layout()
			if from, slot := c.maker(i, in.Name); from >= 0 {
				layout = slot.Layout()
			}
			layouts = append(layouts, layout)
		}
		options := maps.Clone(setting)
		maps.DeleteFunc(options, func(name, _ string) bool { return !hasOption(job, name) })
		g, err := job.Graph(ctx, layouts, options)
		if err != nil {
			return nil, err
		}
		c.graphs = append(c.graphs, g)
	}
	return c, nil
}

// maker returns the graph before the given one that has the named output, or -1.
func (c *chain) maker(before int, name string) (int, graph.Slot) {
	for i, g := range c.graphs[:before] {
		for _, slot := range g.Outputs {
			if slot.Name == name {
				return i, slot
			}
		}
	}
	return -1, graph.Slot{}
}

// cases returns each call of a task. Its inputs are what the job would give it.
func (c *chain) cases(t *task.Task) (cases []Case) {
	for i, g := range c.graphs {
		for _, n := range g.Nodes {
			if n.Call != nil && n.Call.Task == t {
				cases = append(cases, Case{Call: n.Call, Data: c.name, whole: func(ctx context.Context) ([]stream.View, error) {
					return c.streams(ctx, i, n.In)
				}})
			}
		}
	}
	return cases
}

// streams computes the whole of some streams of one graph.
func (c *chain) streams(ctx context.Context, index int, streams []graph.Stream) (views []stream.View, err error) {
	var bundles []graph.Bundle
	for _, s := range streams {
		bundles = append(bundles, graph.Single(s))
	}
	results, err := c.compute(ctx, onCPU(), index, bundles...)
	for _, m := range results {
		views = append(views, m.View(0))
	}
	return views, err
}

func onCPU() *rm.Manager { return rm.Open(rm.Config{On: []string{"cpu"}}) }

// compute runs one graph, and those that feed it, for some of its streams.
func (c *chain) compute(ctx context.Context, m *rm.Manager, index int, bundles ...graph.Bundle) ([]*media.Memory, error) {
	g := *c.graphs[index]
	g.Outputs = nil
	job := rm.Job{Graph: &g, Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{}}
	for _, in := range g.Inputs {
		job.Inputs[in.Name] = c.source
		if from, slot := c.maker(index, in.Name); from >= 0 {
			made, err := c.compute(ctx, m, from, slot.Bundle)
			if err != nil {
				return nil, err
			}
			job.Inputs[in.Name] = made[0]
		}
	}
	results := make([]*media.Memory, len(bundles))
	for i, b := range bundles {
		results[i] = new(media.Memory)
		job.Outputs[strconv.Itoa(i)] = results[i]
		if err := g.Output(strconv.Itoa(i), b); err != nil {
			return nil, err
		}
	}
	if _, err := m.Run(ctx, job); err != nil {
		return nil, err
	}
	return results, nil
}

// ReadInput reads the start of a video or an array: about 16 MiB of its first
// stream, which is 8 frames of 1080p, and at least two frames.
func ReadInput(ctx context.Context, path string, file *media.Input) (Input, error) {
	const usual = 16 << 20
	layout := file.Source().Layout()
	first := layout.Members[0].Type
	frame := first.Box()[:len(first.Dims)-1].Volume() * first.Elem.Size()
	if frame > mostBytes {
		return Input{}, usagef("%s: a frame of %v is above the limit of %d MiB; give a smaller input", path, first, mostBytes>>20)
	}
	var g graph.Graph
	all, err := g.Input("in", layout)
	if err == nil {
		err = g.Output("start", all)
	}
	if err != nil {
		return Input{}, err
	}
	in := Input{path, new(media.Memory)}
	_, err = onCPU().Run(ctx, rm.Job{
		Graph: &g, Inputs: map[string]graph.Source{"in": file.Source()}, Outputs: map[string]graph.Writer{"start": in.Memory},
		Select: graph.Selection{first.Outer().Name: {Hi: max(usual/frame, 2)}},
	})
	if err == nil && in.View(0).Box.Empty() {
		err = usagef("%s holds no frames", path)
	}
	return in, err
}
