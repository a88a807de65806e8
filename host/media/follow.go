package media

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/lineage"
	"github.com/accelnode/accelnode/host/media/internal/ffmpeg"
	"github.com/accelnode/accelnode/host/media/internal/video"
	"github.com/accelnode/accelnode/host/stream"
)

// A Run is a graph with all that is bound to it.
type Run struct {
	Graph   *graph.Graph
	Inputs  map[string]graph.Source
	Outputs map[string]graph.Writer
	Select  graph.Selection
	// Remote says that another process will check every sample of the inputs.
	Remote bool
}

// A container is an input that ffmpeg decodes.
type container struct {
	*ffmpeg.Feed
	slot  graph.Slot
	name  name
	steps map[graph.Stream]*big.Rat
	keep  *stream.Span // the frames that the graph is given, if not all
}

// A trimmedFeed is part of an Input.
type trimmedFeed struct {
	graph.Feed
	whole namedFeed
	keep  stream.Span
}

// Trim is graph.Trim, but leaves a container for Follow to find.
func Trim(source graph.Source, keep stream.Span) (graph.Source, error) {
	part, err := graph.Trim(source, keep)
	if feed, ok := part.(graph.Feed); ok {
		if whole, ok := source.(namedFeed); ok {
			return trimmedFeed{feed, whole, keep}, nil
		}
	}
	return part, err
}

// containers returns the inputs that ffmpeg decodes.
func (r Run) containers() (found []container) {
	for _, slot := range r.Graph.Inputs {
		c := container{slot: slot}
		named, _ := r.Inputs[slot.Name].(namedFeed)
		if part, ok := r.Inputs[slot.Name].(trimmedFeed); ok {
			named, c.keep = part.whole, &part.keep
		}
		if c.Feed, _ = named.Feed.(*ffmpeg.Feed); c.Feed != nil {
			c.name, c.steps = named.in.name, lineage.Steps(r.Graph, slot.Name)
			found = append(found, c)
		}
	}
	return found
}

// IsContainer reports whether an output of this name is written through ffmpeg.
func IsContainer(path string) bool { return slices.Contains(ffmpeg.Extensions(), extension(path)) }

// Variable reports whether a layout is that of a container whose frames are unevenly spaced.
func Variable(l stream.Layout) bool {
	_, ok := l.Tag(video.VariableTag)
	return ok
}

// Even returns a layout whose frames count as evenly spaced.
func Even(l stream.Layout) stream.Layout {
	l.Tags = slices.DeleteFunc(slices.Clone(l.Tags), func(tag string) bool { return strings.HasPrefix(tag, video.VariableTag) })
	return l
}

// Follow comes after Create and before the run. It has each video output keep the
// timestamps, tags and other tracks of the container that its frames come from, and
// has each container seek to the first frame that is needed.
//
// It returns the selection to run with, and a line for each thing that cannot be kept.
func (o *Outputs) Follow(ctx context.Context, r Run) (_ graph.Selection, losses []string, err error) {
	sources := r.containers()
	frames, cut := r.Select["t"]
	if !cut {
		frames.Hi = stream.Open
	}
	asked := slices.DeleteFunc(slices.Clone(r.Graph.Outputs), func(s graph.Slot) bool { return r.Outputs[s.Name] == nil })
	links := map[*writer]ffmpeg.Link{}
	for _, slot := range asked {
		if w, ok := r.Outputs[slot.Name].(*writer); ok {
			links[w] = link(sources, slot, frames)
		}
	}
	computed, ok, err := steadySpan(ctx, links, len(asked), frames)
	if err != nil {
		return nil, nil, err
	}
	if !ok {
		computed = frames
		for w, l := range links {
			l.Steady = nil
			links[w] = l
		}
	}
	if cut {
		r.Select = maps.Clone(r.Select)
		r.Select["t"] = computed
	}
	for _, slot := range asked {
		if w, ok := r.Outputs[slot.Name].(*writer); ok {
			lost, err := w.follow(ctx, sources, links[w], slot.Layout(), r.Select)
			if err != nil {
				return nil, nil, w.name.wrap(err)
			}
			losses = append(losses, lost...)
		}
	}
	return r.Select, losses, seek(ctx, sources, lineage.FirstFrames(r.Graph, asked, computed.Lo), r.Remote)
}

// link ties an output to the first container that it moves along with, if there is one.
func link(sources []container, slot graph.Slot, frames stream.Span) ffmpeg.Link {
	for _, c := range sources {
		if step := c.steps[slot.Streams[0]]; step != nil {
			l := ffmpeg.Link{Feed: c.Feed, Step: step, Frames: frames}
			l.Paced = new(big.Rat).Mul(ffmpeg.RateOf(slot.Tags), step).Cmp(ffmpeg.RateOf(c.Layout().Tags)) == 0
			if c.keep != nil {
				l.Frames, l.Shift, l.Paced = *c.keep, c.keep.Lo, l.Paced && step.Cmp(big.NewRat(1, 1)) == 0
			} else if l.Paced {
				l.Steady = slot.Layout().Ratio(video.SteadyTag)
			}
			return l
		}
	}
	return ffmpeg.Link{}
}

// follow plans one output, and returns what it loses.
func (w *writer) follow(ctx context.Context, sources []container, l ffmpeg.Link, layout stream.Layout, part graph.Selection) (losses []string, _ error) {
	p, err := video.Of(layout)
	contained := IsContainer(w.path) && err == nil // or else Begin refuses it
	untimed := IsCoded(layout) || video.Is(layout) && slices.Contains([]string{"", ".y4m", ".yuv"}, w.ext)
	lose := func(from name, lost ...string) {
		for _, text := range lost {
			losses = append(losses, fmt.Sprintf("%s, from %s: %s", w.name, from, text))
		}
	}
	if l.Steady != nil {
		w.steady = &steadier{Link: l}
	}
	for _, c := range sources {
		switch {
		case untimed && l.Steady == nil && Variable(c.Layout()):
			lose(c.name, "its variable timestamps are not kept; a .mkv file keeps them, and interpolate --fps evens them")
		case !contained:
		case c.Feed != l.Feed:
			lose(c.name, "only its pictures are used")
		default:
			if x, ok := part["x"]; ok {
				p.Width, p.Height = x.Len(), part["y"].Len()
			}
			if w.carry, err = ffmpeg.NewCarry(ctx, l, w.ext, p.Format); err != nil {
				return nil, c.name.wrap(err)
			}
			lose(c.name, w.carry.Losses...)
		}
	}
	if contained {
		for _, text := range ffmpeg.Losses(w.ext, p.Format, w.settings) {
			losses = append(losses, fmt.Sprintf("%s: %s", w.name, text))
		}
	}
	return losses, nil
}

// One of motionTasks is in every job that follows motion, which interlacing would mislead.
var motionTasks = []string{"refine_motion", "mpeg2_search"}

// seek starts each container at the first frame that is needed of it.
func seek(ctx context.Context, sources []container, first map[*graph.Node]int, blank bool) error {
	for _, c := range sources {
		for n := range first {
			c.Progressive = c.Progressive || n.Call != nil && slices.Contains(motionTasks, n.Call.Task.Name)
		}
		var err error
		if c.Progressive {
			err = c.CheckFields()
		}
		frame := first[c.slot.Streams[0].Node]
		if c.keep != nil {
			frame += c.keep.Lo
		}
		if frame > 0 && err == nil {
			err = c.Skip(ctx, frame, blank)
		}
		if err != nil {
			return c.name.wrap(err)
		}
	}
	return nil
}

// Summary follows Commit, and names the encoding of each container, a line each.
func (o *Outputs) Summary() (lines []string) {
	for _, w := range o.writers {
		if e, ok := w.encoder.(*ffmpeg.Writer); ok {
			lines = append(lines, fmt.Sprintf("%s: %s", w.name, e.Summary()))
		}
	}
	return lines
}
