// Package table writes scores, which are named columns of numbers with a row
// for each frame, as text or as a plot, and lists as text. Each takes bounded memory.
// A writer is for one goroutine.
package table

import (
	"context"
	"math"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/host/media/internal/file"
	"github.com/accelnode/accelnode/host/media/internal/usage"
	"github.com/accelnode/accelnode/host/stream"
)

// Is reports whether a layout is a table.
func Is(l stream.Layout) bool {
	_, named := l.Tag(stream.ColumnTag)
	t := l.Members[0].Type
	return named && len(l.Members) == 1 && t.Elem == stream.F64 && len(t.Dims) == 2
}

// A column keeps what its summary needs.
type column struct {
	name     string
	decibels bool
	sum      float64
	rows     int
}

func (c *column) add(v float64) {
	if c.decibels {
		v = math.Pow(10, -v/10)
	}
	c.sum, c.rows = c.sum+v, c.rows+1
}

// overall returns the mean. Of decibels, it averages the errors that they stand for.
func (c *column) overall() float64 {
	if c.decibels {
		return 10 * math.Log10(float64(c.rows)/c.sum)
	}
	return c.sum / float64(c.rows)
}

// A form turns a table into bytes, which it appends to text.
type form interface {
	start(text []byte, columns []column) []byte
	row(text []byte, frame int, values []float64) []byte
	finish(text []byte, columns []column) ([]byte, error)
}

// A Writer writes a table.
type Writer struct {
	out     *file.Output
	form    form
	columns []column
	width   int // of what is selected
	started bool
	row     []float64
	text    []byte
}

// NewWriter returns a writer for the form that an extension names.
func NewWriter(out *file.Output, ext string, l stream.Layout) (*Writer, error) {
	if !Is(l) {
		return nil, usage.Errorf("only scores and lists of positions can be written as text, and this is %v; write a .npy file", l.Members[0].Type)
	}
	w := &Writer{out: out, width: l.Members[0].Type.Dims[0].Size}
	for _, tag := range l.Tags {
		if text, ok := strings.CutPrefix(tag, stream.ColumnTag); ok {
			name, decibels := strings.CutSuffix(text, " dB")
			w.columns = append(w.columns, column{name: name, decibels: decibels})
		}
	}
	if ext == "" && slices.Contains(l.Tags, stream.PlotTag) {
		ext = ".png"
	}
	switch ext {
	case "", ".txt":
		w.form = &lines{aligned: true}
	case ".csv":
		w.form = &lines{}
	case ".png":
		w.form = &plot{}
	}
	if w.form == nil || out == nil {
		return nil, usage.Errorf("write scores to one .csv, .txt, .npy or .png file")
	}
	return w, nil
}

// Write takes the next values, which may be part of a row.
func (w *Writer) Write(ctx context.Context, piece []stream.View) error {
	box := piece[0].Box
	if w.text = w.text[:0]; !w.started {
		if box[0].Lo+w.width > len(w.columns) {
			return usage.Errorf("the table has more columns than its %d tags name; give a tag for each", len(w.columns))
		}
		w.columns, w.started = w.columns[box[0].Lo:][:w.width], true
		w.text = w.form.start(w.text, w.columns)
	}
	for frame := box[1].Lo; frame < box[1].Hi; frame++ {
		if w.row = append(w.row, stream.Row[float64](piece[0], box[0].Lo, frame)...); len(w.row) == w.width {
			for i, v := range w.row {
				w.columns[i].add(v)
			}
			w.text, w.row = w.form.row(w.text, frame, w.row), w.row[:0]
		}
	}
	return w.out.Write(ctx, w.text)
}

// Finish writes what sums the table up.
func (w *Writer) Finish(ctx context.Context) error {
	if !w.started {
		return usage.Errorf("there are no frames to score")
	}
	text, err := w.form.finish(w.text[:0], w.columns)
	if err != nil {
		return err
	}
	return w.out.Write(ctx, text)
}
