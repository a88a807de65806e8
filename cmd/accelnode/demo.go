package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

// The size of the synthesised clip.
const demoWidth, demoHeight, demoFrames = 640, 360, 60

// A demo supplies the inputs of a job that was given none. An input named like
// an output of predict gets that output, one named noisy gets the clip with noise,
// and any other gets the clip itself.
type demo struct {
	clip    *synth.Clip
	noisy   bool
	predict rm.Job
	// Of the blocks whose true motion is known, found have that vector.
	known, found atomic.Int64
}

func newDemo() *demo {
	return &demo{clip: synth.New(demoWidth, demoHeight, demoFrames), predict: rm.Job{Outputs: map[string]graph.Writer{}}}
}

// source returns the named input. It has its data only after start.
func (d *demo) source(ctx context.Context, name string, options map[string]string) (graph.Source, error) {
	if name == "noisy" {
		d.noisy = true
		return synth.Noisy{Clip: d.clip}, nil
	}
	if name == "distorted" {
		name = "prediction" // it is like the clip, but not the same
	}
	predict, err := loadJob(ctx, "predict", registry())
	if err != nil || predict.OutputDoc(name) == "" {
		return d.clip, err
	}
	options = maps.Clone(options)
	maps.DeleteFunc(options, func(name, _ string) bool {
		return !slices.ContainsFunc(predict.Options, func(o script.Option) bool { return o.Name == name })
	})
	g, err := predict.Graph(ctx, []stream.Layout{d.clip.Layout()}, options)
	if err != nil {
		return nil, err
	}
	memory := media.NewMemory(g.Outputs[slices.Index(slotNames(g.Outputs), name)].Layout())
	d.predict.Graph, d.predict.Inputs = g, map[string]graph.Source{g.Inputs[0].Name: d.clip}
	d.predict.Outputs[name] = memory
	return memory, nil
}

// start makes the inputs that come from predict, and watches the job's outputs.
func (d *demo) start(ctx context.Context, compute runner, job *rm.Job) error {
	for name, next := range job.Outputs {
		job.Outputs[name] = &watcher{demo: d, next: next}
	}
	if len(d.predict.Outputs) == 0 {
		return nil
	}
	_, err := compute(ctx, d.predict)
	return err
}

// A watcher compares an output that is a motion field with the clip's true
// motion, on its way to the next writer, if there is one.
type watcher struct {
	demo  *demo
	next  graph.Writer
	block int // 0 unless the output is a motion field
	steps int // of a vector, in a pixel
}

func (w *watcher) Begin(l stream.Layout) error {
	if t := l.Members[0].Type; len(t.Dims) == 3 && t.Elem.WithMax(0) == stream.I16.WithLanes(2).WithMax(0) && !slices.Contains(l.Tags, "forward") {
		text, _ := l.Tag("steps=")
		steps, _ := strconv.Atoi(text)
		w.block, w.steps = t.Dims[0].Scale, max(steps, 1)
	}
	if w.next == nil {
		return nil
	}
	return w.next.Begin(l)
}

func (w *watcher) Write(ctx context.Context, piece []stream.View) error {
	at := make([]int, len(piece[0].Box))
	for ok := w.block > 0 && piece[0].Box.First(at); ok; ok = piece[0].Box.Next(at) {
		if dx, dy, known := w.demo.clip.Vector(at[0]*w.block, at[1]*w.block, at[2], w.block); known {
			w.demo.known.Add(1)
			if v := stream.Row[int16](piece[0], at...); w.rounds(v[0], dx) && w.rounds(v[1], dy) {
				w.demo.found.Add(1)
			}
		}
	}
	if w.next == nil {
		return nil
	}
	return w.next.Write(ctx, piece)
}

// rounds reports whether part of a vector is less than half a pixel from some whole pixels.
func (w *watcher) rounds(part int16, pixels int) bool {
	off := int(part) - pixels*w.steps
	return 2*max(off, -off) < w.steps
}

// framed reports whether the report of the job counts frames, as its first output runs along t.
func (p *prepared) framed() bool {
	first := slices.IndexFunc(p.Graph.Outputs, func(slot graph.Slot) bool { _, ok := p.Outputs[slot.Name]; return ok })
	return countsFrames(p.Graph.Outputs[first])
}

func countsFrames(out graph.Slot) bool {
	return out.Streams[0].Type().Outer().Name == "t" || media.IsCoded(out.Layout())
}

func (d *demo) summarise(w io.Writer, line jobLine, r *monitor.Report, framed bool) {
	var devices []string
	for _, device := range r.Devices {
		if device.Runs > 0 {
			devices = append(devices, device.Name)
		}
	}
	rows := [][]string{{"input", fmt.Sprintf("a synthesised clip, %dx%d, %d frames", demoWidth, demoHeight, demoFrames)}}
	if d.noisy {
		rows[0][1] += ", with added noise"
	}
	if len(d.predict.Outputs) > 0 {
		rows[0][1] += ", coded by predict"
	}
	speed := fmt.Sprintf("%s in %.3f s, %.0f a second", english.Plural(r.Frames, "frame", ""), r.Seconds, float64(r.Frames)/r.Seconds)
	if n := len(line.job.Examples); n > 0 && n >= len(line.job.Inputs) {
		rows, framed = nil, false
	}
	if !framed {
		speed = fmt.Sprintf("%.3f s", r.Seconds)
	}
	next := "To run it on your own files"
	if len(line.job.Inputs) == 0 {
		rows, next = nil, "To keep the result, add -o PATH; for more"
	}
	for _, in := range line.job.Inputs {
		if example, ok := line.job.Examples[in.Name]; ok {
			rows = append(rows, []string{in.Name, fmt.Sprint("synthesised noise, ", example.Members[0].Type)})
		}
	}
	if devices != nil {
		speed += ", on " + strings.Join(devices, " and ")
	}
	rows = append(rows,
		[]string{"speed", speed},
		[]string{"memory", humanize.IBytes(uint64(r.PeakBytes)) + " of stream buffers at most"},
	)
	if known, found := d.known.Load(), d.found.Load(); known > 0 {
		rows = append(rows, []string{"motion", fmt.Sprintf("%s of %s known vectors recovered (%.1f%%)",
			humanize.Comma(found), humanize.Comma(known), float64(1000*found/known)/10)})
	}
	fmt.Fprintf(w, "%s\n%s", line.job.Name, table("  ", rows))
	if limit := r.Limit(); limit != nil && limit.Cause == monitor.Source && limit.Name != "" {
		fmt.Fprintf(w, "limited by the source: synthesising the input took %.0f%% of the time; a file of your own would tell more\n", 100*limit.Busy)
	} else if limit != nil {
		fmt.Fprintln(w, limit.Text)
	}
	fmt.Fprintf(w, "%s, see: accelnode run %s --help\n", next, line.name)
}
