// Package scene describes layers that move over a canvas. A scene is plain data:
// the parameter of the task that blends one plane of them. It keeps no state.
package scene

import (
	"encoding/json"
	"fmt"
	"slices"
	"sort"

	"github.com/accelnode/accelnode/host/stream"
)

// The names of the tasks that scenes are made with.
const (
	BlendTask = "blend"
	PaintTask = "paint"
)

// Param names the parameter that holds a scene.
const Param = "scene"

// The limits on a scene.
const (
	MaxLayers = 4096
	MaxSide   = 32768
	MaxReach  = 1 << 20 // of a position, either way
	MaxFrames = 1 << 30
)

// None stands for an input that a layer lacks.
const None = -1

// A Scene is a canvas, and the layers on it from the back to the front.
type Scene struct {
	Width  int     `json:"width"`
	Height int     `json:"height"`
	Frames int     `json:"frames"`
	Layers []Layer `json:"layers"`
	// Coverage takes every sample as full scale, which renders the alpha plane.
	Coverage bool `json:"coverage,omitempty"`
	// Straighten divides the result by the last input, which is that plane.
	Straighten bool `json:"straighten,omitempty"`
}

// A Layer is a sprite and where it goes.
type Layer struct {
	// Samples, Alpha and Moves are numbers of the task's inputs. Alpha is None
	// for an opaque sprite. Moves, unless None, has an offset to add to the path
	// in each frame.
	Samples int `json:"samples"`
	Alpha   int `json:"alpha"`
	Moves   int `json:"moves"`
	// The layer shows from frame Start up to Stop. Its inputs begin at Start.
	Start int `json:"start"`
	Stop  int `json:"stop"`
	// Path has at least one key, in order of time.
	Path []Key `json:"path"`
}

// A Key is a frame, then the x and y of a sprite's top left corner in it.
type Key [3]int

// Shows returns the frames in which the layer is seen.
func (l *Layer) Shows() stream.Span { return stream.Span{Lo: l.Start, Hi: l.Stop} }

// At returns the position along x (0) or y (1) in a frame. It moves evenly between
// keys, to the nearest pixel with halves rounded up, and rests before and after them all.
func (l *Layer) At(d, t int) int {
	next := l.after(t)
	if next == 0 || next == len(l.Path) {
		return l.Path[max(next-1, 0)][1+d]
	}
	a, b := &l.Path[next-1], &l.Path[next]
	gone, n := t-a[0], b[0]-a[0]
	// Counted from -MaxReach, the sum is never negative, so the division rounds down.
	return (2*((a[1+d]+MaxReach)*(n-gone)+(b[1+d]+MaxReach)*gone)+n)/(2*n) - MaxReach
}

// after returns the number of the first key that is later than a frame.
func (l *Layer) after(t int) int {
	return sort.Search(len(l.Path), func(i int) bool { return l.Path[i][0] > t })
}

// Range returns the least spans that hold its x and y in some frames.
func (l *Layer) Range(frames stream.Span) (xs, ys stream.Span) {
	visit := func(x, y int) {
		xs, ys = xs.Hull(stream.Span{Lo: x, Hi: x + 1}), ys.Hull(stream.Span{Lo: y, Hi: y + 1})
	}
	visit(l.At(0, frames.Lo), l.At(1, frames.Lo))
	visit(l.At(0, frames.Hi-1), l.At(1, frames.Hi-1))
	for i := l.after(frames.Lo); i < len(l.Path) && l.Path[i][0] < frames.Hi; i++ {
		visit(l.Path[i][1], l.Path[i][2])
	}
	return xs, ys
}

// Check reports a layer that is past the limits.
func (l *Layer) Check() error {
	if l.Start < 0 || l.Stop <= l.Start {
		return fmt.Errorf("it shows from frame %d up to %d; start at 0 or later, and stop after that", l.Start, l.Stop)
	}
	if l.Start > MaxFrames || len(l.Path) == 0 {
		return fmt.Errorf("it needs a position, and a start within %d frames", MaxFrames)
	}
	for i, k := range l.Path {
		switch {
		case max(k[1], -k[1], k[2], -k[2]) > MaxReach || max(k[0], -k[0]) > MaxFrames:
			return fmt.Errorf("its path reaches (%d, %d) in frame %d, past the limit of %d pixels and %d frames", k[1], k[2], k[0], MaxReach, MaxFrames)
		case i > 0 && k[0] <= l.Path[i-1][0]:
			return fmt.Errorf("its path has frame %d after frame %d; give each once, in order", k[0], l.Path[i-1][0])
		}
	}
	return nil
}

// String gives the form that Parse reads.
func (s Scene) String() string {
	text, _ := json.Marshal(s) // it holds only numbers
	return string(text)
}

// Parse reads a scene for a task with so many inputs, and checks it.
func Parse(text string, inputs int) (s Scene, err error) {
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, fmt.Errorf("the scene is malformed: %w", err)
	}
	switch {
	case min(s.Width, s.Height) < 1 || max(s.Width, s.Height) > MaxSide:
		return s, fmt.Errorf("the canvas is %dx%d; each side takes 1 to %d", s.Width, s.Height, MaxSide)
	case s.Frames < 1 || s.Frames > MaxFrames:
		return s, fmt.Errorf("the scene has %d frames; it takes 1 to %d", s.Frames, MaxFrames)
	case len(s.Layers) < 1 || len(s.Layers) > MaxLayers:
		return s, fmt.Errorf("the scene has %d layers; it takes 1 to %d", len(s.Layers), MaxLayers)
	}
	for i, l := range s.Layers {
		if err := l.Check(); err != nil {
			return s, fmt.Errorf("layer %d: %w", i, err)
		}
		if used := []int{l.Samples, l.Alpha, l.Moves}; slices.Min(used) < None || slices.Max(used) >= inputs || l.Samples == None {
			return s, fmt.Errorf("layer %d names the inputs %v, but there are %d, and it needs samples", i, used, inputs)
		}
	}
	return s, nil
}
