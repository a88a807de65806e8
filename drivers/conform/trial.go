package conform

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// A Trial is one tile of a call, with its inputs and guard bytes. It can run
// any number of times, on any variant.
type Trial struct {
	// Bytes is how much host memory the trial needs. A device with memory of
	// its own needs as much again there.
	Bytes int
	// In holds the inputs. The caller may write others over them.
	In []stream.View
	// Want holds the right outputs. Unless the caller or Learn has set it, the
	// task's Go reference supplies it on first use.
	Want []stream.View

	call    *task.Call
	box     stream.Box
	content Content
	seed    uint64
	layout  layout
	image   []byte // the memory before the kernel runs
}

// NewTrial returns a trial of a box of applications.
func NewTrial(c *task.Call, box stream.Box, content Content, seed uint64) *Trial {
	t := planTrial(c, box, content, seed, style{ragged: true})
	t.generate()
	return t
}

// Small returns a quick trial of a few applications, to prove a variant before
// its first use. It takes at most 32 KiB, unless one application needs more.
func Small(c *task.Call) *Trial {
	return NewTrial(c, anywhere(rand.New(rand.NewPCG(0, 0)), c, smallSizes(c)), Smooth, 0)
}

func planTrial(c *task.Call, box stream.Box, content Content, seed uint64, s style) *Trial {
	l := layOut(rand.New(rand.NewPCG(seed, 0)), c, box, s)
	return &Trial{Bytes: l.size, call: c, box: box, content: content, seed: seed, layout: l}
}

func (t *Trial) generate() {
	t.image = make([]byte, t.Bytes)
	for i := 0; i < t.Bytes; i += 8 {
		binary.LittleEndian.PutUint64(t.image[i:], mix(t.seed, i, -1))
	}
	t.In = t.layout.views(t.image)[:len(t.call.In)]
	for i, v := range t.In {
		paint(v, t.call.In[i].Elem, t.content.field(t.seed, i, t.call.Reads[i]))
	}
}

// Run runs the trial and checks the result. If ctx ends first, the session may
// still be using the target's memory: close it before reusing that.
func (t *Trial) Run(ctx context.Context, on Target) error {
	got, err := t.execute(ctx, on)
	if err == nil {
		err = t.compare(got, on.Tolerance)
	} else if errors.Is(err, task.ErrOverflow) && errors.Is(t.reference(), task.ErrOverflow) {
		return nil
	}
	return t.explain(err)
}

// Learn runs the trial on a kernel that serves as the reference, and sets Want
// to its outputs.
func (t *Trial) Learn(ctx context.Context, on Target) (err error) {
	t.Want, err = t.execute(ctx, on)
	return t.explain(err)
}

func (t *Trial) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tile %v of %s input: %w", t.box, t.content, err)
}

func (t *Trial) execute(ctx context.Context, on Target) ([]stream.View, error) {
	host := on.Host[on.HostOffset:][:t.Bytes]
	copy(host, t.image)
	err := t.fenced(host, on.fences, func() error {
		_, err := submit(ctx, on, t.ops(on))
		return err
	})
	if err != nil {
		return nil, err
	}
	return t.collect(host)
}

// collect takes the outputs from host, and checks that nothing else changed.
func (t *Trial) collect(host []byte) ([]stream.View, error) {
	c := t.call
	before, after := t.layout.views(t.image)[len(c.In):], t.layout.views(host)[len(c.In):]
	got := packed(c.Out, after)
	for i := range after {
		stream.Copy(after[i], before[i])
	}
	if bytes.Equal(host, t.image) {
		return got, nil
	}
	first := 0
	for host[first] == t.image[first] {
		first++
	}
	return nil, fmt.Errorf("%w, %s", ErrWrite, t.layout.describe(c, first))
}

// packed returns copies of views, with no gaps.
func packed(types []stream.Type, views []stream.View) []stream.View {
	copies := make([]stream.View, len(views))
	for i, v := range views {
		copies[i] = stream.NewView(types[i].Elem, v.Box)
		stream.Copy(copies[i], v)
	}
	return copies
}

func (t *Trial) compare(got []stream.View, tolerance float64) error {
	c := t.call
	if t.Want == nil {
		if c.Task.Reference == nil {
			return ErrNoReference
		}
		if err := t.reference(); err != nil {
			return fmt.Errorf("the reference failed: %w", err)
		}
	}
	for i, want := range t.Want {
		if rate := c.Rates[i]; rate.Loose {
			clearRests(rate, got[i])
			clearRests(rate, want)
		}
		if err := stream.Compare(got[i], want, c.Out[i].Elem, tolerance); err != nil {
			return fmt.Errorf("%s: %w", portName(c, len(c.In)+i), err)
		}
	}
	return nil
}

// clearRests zeroes what follows each piece in a view that has no gaps.
func clearRests(rate task.Rate, v stream.View) {
	for slot := range slices.Chunk(v.Data, rate.Slot()) {
		if piece, err := rate.Piece(slot); err == nil {
			clear(piece[len(piece):cap(piece)])
		}
	}
}

// reference sets Want. It uses other strides and tiles than the variant does,
// so that a result that depends on either shows as a mismatch.
func (t *Trial) reference() (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("it panicked: %v", p)
		}
	}()
	c := t.call
	views := packed(c.In, t.In)
	for i, p := range c.Writes {
		views = append(views, stream.NewView(c.Out[i].Elem, boxOf(p, t.box)))
	}
	halves := make([]int, len(t.box))
	for d, s := range t.box {
		halves[d] = stream.CeilDiv(s.Len(), 2)
	}
	for _, box := range cut(t.box, halves) {
		parts := slices.Clone(views)
		for i, p := range patterns(c) {
			parts[i] = parts[i].Sub(boxOf(p, box))
		}
		if err := c.Task.Reference(c, &task.Tile{Box: box, In: parts[:len(c.In)], Out: parts[len(c.In):]}); err != nil {
			return err
		}
	}
	t.Want = views[len(c.In):]
	return nil
}
