package bench

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
)

// A chain is the graphs of some jobs, each fed by a source or by earlier ones.
type chain struct {
	name   string
	source graph.Reader
	users  bool // the source is a user's file
	jobs   []*script.Job
	graphs []*graph.Graph
}

func hasOption(j *script.Job, name string) bool {
	return slices.ContainsFunc(j.Options, func(o script.Option) bool { return o.Name == name })
}

// build makes the graphs, and leaves out the jobs that do not take the source or
// the setting. A refusal is an error unless another job takes the whole setting.
func (c *chain) build(ctx context.Context, jobs []*script.Job, setting map[string]string) error {
	ctx = script.Silently(ctx)
	var refusal error
	taken := false
	for _, job := range jobs {
		var layouts []stream.Layout
		for _, in := range job.Inputs {
			layout := c.given(job, in.Name).Layout()
			if from, slot := c.maker(job, len(c.graphs), in.Name); from >= 0 {
				layout = slot.Layout()
			}
			layouts = append(layouts, layout)
		}
		options := maps.Clone(setting)
		maps.DeleteFunc(options, func(name, _ string) bool { return !hasOption(job, name) })
		g, err := job.Graph(ctx, layouts, options)
		if err == nil {
			c.jobs, c.graphs = append(c.jobs, job), append(c.graphs, g)
			taken = taken || len(options) == len(setting)
		} else if _, unfit := job.Graph(ctx, layouts, nil); unfit == nil {
			refusal = cmp.Or(refusal, err) // the setting is at fault
		}
	}
	if taken {
		refusal = nil
	}
	return cmp.Or(refusal, context.Cause(ctx))
}

// given returns the input of a job that no earlier one makes. The job's own
// example comes before a clip, but a user's file is always its first input.
func (c *chain) given(job *script.Job, name string) graph.Reader {
	if example, ok := job.Examples[name]; ok && (!c.users || name != job.Inputs[0].Name) {
		return synth.Noise(example)
	}
	return c.source
}

// maker returns the first graph before the given one that has the named output, or -1.
// A job with one input always takes the source.
func (c *chain) maker(job *script.Job, before int, name string) (int, graph.Slot) {
	if _, ok := job.Examples[name]; ok || len(job.Inputs) == 1 {
		return -1, graph.Slot{}
	}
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
// Those of long jobs come last, since they use most tasks only in passing.
func (c *chain) cases(t *task.Task) (cases []Case) {
	const longJob = 48 // nodes
	var passing []Case
	for i, g := range c.graphs {
		data, list := c.name, &cases
		if len(g.Nodes) > longJob {
			list = &passing
		}
		if c.jobs[i].Examples != nil && !c.users {
			data = "synthesised noise"
		}
		for _, n := range g.Nodes {
			if n.Call != nil && n.Call.Task == t {
				*list = append(*list, Case{Call: n.Call, Data: data, whole: func(ctx context.Context) ([]stream.View, error) {
					return c.streams(ctx, i, n.In)
				}})
			}
		}
	}
	return append(cases, passing...)
}

// direct gives the first stream of each chain's source to a port of t, and the
// last to the ports that are left. The case's call is yet to be bound.
func direct(t *task.Task, chains ...*chain) Case {
	c := Case{Call: &task.Call{}, Data: chains[0].name}
	var sources []graph.Reader
	ports := max(len(t.In), len(chains))
	if len(t.In) == 0 {
		ports, c.Data = 0, "none"
	}
	for i := range ports {
		from := chains[min(i, len(chains)-1)]
		sources, c.Call.In = append(sources, from.source), append(c.Call.In, from.source.Layout().Members[0].Type)
		if i > 0 && i < len(chains) {
			c.Data += ", " + from.name
		}
	}
	types := c.Call.In
	c.whole = func(ctx context.Context) (views []stream.View, err error) {
		for i, of := range types {
			views = append(views, stream.NewView(of.Elem, of.Box()))
			err = cmp.Or(err, sources[i].Read(ctx, 0, views[i]))
		}
		return views, err
	}
	return c
}

// streams computes the whole of some streams of one graph.
func (c *chain) streams(ctx context.Context, index int, streams []graph.Stream) (views []stream.View, err error) {
	if len(streams) == 0 {
		return nil, nil
	}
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
		job.Inputs[in.Name] = c.given(c.jobs[index], in.Name)
		if from, slot := c.maker(c.jobs[index], index, in.Name); from >= 0 {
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
