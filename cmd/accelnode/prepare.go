package main

import (
	"context"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm"
)

// A prepared job has its inputs open and its graph built.
type prepared struct {
	rm.Job
	line    jobLine
	files   []*media.Input
	demo    *demo // set if the inputs are synthesised
	targets []target
}

// A target is an output that -o asked for.
type target struct {
	graph.Slot
	path string
}

// prepare opens the inputs, builds the graph and resolves -o. The caller closes the result.
func prepare(ctx context.Context, line jobLine, o *runOptions) (_ *prepared, err error) {
	line.leaveOut()
	p := &prepared{line: line}
	o.part.handOver(line)
	p.Inputs, p.Outputs = map[string]graph.Source{}, map[string]graph.Writer{}
	if p.Realtime, err = o.realtime.request(); err != nil {
		return nil, err
	}
	p.Warn = func(text string) { note("%s", text) }
	sources, err := p.openInputs(ctx, o)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			p.close()
		}
	}()
	if len(line.inputs) < len(line.job.Inputs) || len(line.inputs)+len(o.outputs) == 0 {
		p.demo = newDemo()
	}
	for i, in := range line.job.Inputs {
		if p.demo == nil {
			p.Inputs[in.Name] = sources[i]
		} else if example, ok := line.job.Examples[in.Name]; ok {
			p.Inputs[in.Name] = synth.Noise(example)
		} else if p.Inputs[in.Name], err = p.demo.source(ctx, in.Name, line.options); err != nil {
			return nil, err
		}
	}
	if err := o.part.trim(line, p.Inputs); err != nil {
		return nil, err
	}
	layouts := make([]stream.Layout, len(line.job.Inputs))
	for i, in := range line.job.Inputs {
		layouts[i] = p.timedLayout(i, p.Inputs[in.Name], o)
	}
	if p.Graph, err = line.job.Graph(ctx, layouts, line.options); err != nil {
		return nil, err
	}
	if first := p.Graph.Outputs[0]; len(o.outputs) == 0 && media.IsTable(first.Layout()) {
		p.targets = []target{{first, "-"}}
	}
	for _, text := range o.outputs {
		if err := p.addTarget(text); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *prepared) close() { closeAll(p.files) }

func closeAll(files []*media.Input) {
	for _, in := range files {
		_ = in.Close() // it was only read, and the run has reported on that
	}
}

// addTarget reads the [NAME=]PATH of one -o.
func (p *prepared) addTarget(text string) error {
	names := slotNames(p.Graph.Outputs)
	name, path, named := strings.Cut(text, "=")
	if !named || strings.Contains(name, "/") {
		name, path = names[0], text
	}
	i := slices.Index(names, name)
	switch {
	case i < 0:
		return usagef("-o %s: %s has no output %q; its outputs are %s (for a path with = in it, start with ./)", text, p.line.job.Name, name, strings.Join(names, ", "))
	case path == "":
		return usagef("-o %s has no path; give a file, or - for standard output", text)
	case !named && slices.Contains(names, path):
		return usagef("-o %s would write %s to a file of that name; give -o %[1]s=PATH", text, name)
	case slices.ContainsFunc(p.targets, func(t target) bool { return t.Name == name }):
		return usagef("-o %s asks for output %s a second time; choose among %s with -o NAME=PATH", text, name, strings.Join(names, ", "))
	}
	p.targets = append(p.targets, target{p.Graph.Outputs[i], path})
	return nil
}

// choose applies the selection flags to the outputs that -o asked for, or else
// to others, and binds those outputs to no writer yet.
func (p *prepared) choose(part *partFlags, others []graph.Slot) (err error) {
	var slots []graph.Slot
	for _, t := range p.targets {
		slots = append(slots, t.Slot)
	}
	if slots == nil {
		slots = others
	}
	for _, slot := range slots {
		p.Outputs[slot.Name] = nil
	}
	p.Select, err = part.selection(slots)
	return err
}

func slotNames(slots []graph.Slot) []string {
	names := make([]string, len(slots))
	for i, slot := range slots {
		names[i] = slot.Name
	}
	return names
}
