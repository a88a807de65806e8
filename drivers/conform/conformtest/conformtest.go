// Package conformtest runs the conformance harness from Go tests and benchmarks.
package conformtest

import (
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
)

// Call binds a task, and ends the test if it cannot.
func Call(t testing.TB, of *task.Task, args task.Args, in ...stream.Type) *task.Call {
	t.Helper()
	c, err := of.Call(args, in...)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Check checks every variant of the device's kind on each call, the reference
// included. There must be one, and each must accept the call. Each call gets a
// seed of its own.
func Check(t testing.TB, d drivers.Device, o conform.Options, calls ...*task.Call) {
	t.Helper()
	for _, c := range calls {
		for _, s := range subjects(t, d, c) {
			if err := conform.Check(t.Context(), c, s, o); err != nil {
				t.Error(err)
			}
		}
		o.Seed++
	}
}

// Bench times every variant of the device's kind. Its rate counts the bytes of
// inputs and outputs.
func Bench(b *testing.B, d drivers.Device, c *task.Call, w conform.Workload) {
	b.Helper()
	for _, s := range subjects(b, d, c) {
		b.Run(s.Variant.Name, func(b *testing.B) {
			timer, err := conform.NewTimer(b.Context(), c, s, w)
			if err != nil {
				b.Fatal(err)
			}
			b.SetBytes(int64(timer.InBytes + timer.OutBytes))
			for err == nil && b.Loop() {
				_, err = timer.Compute(b.Context(), 1)
			}
			if closing := timer.Close(); err != nil || closing != nil {
				b.Fatal(err, closing)
			}
		})
	}
}

func subjects(t testing.TB, d drivers.Device, c *task.Call) (all []conform.Subject) {
	t.Helper()
	for _, v := range c.Task.All() {
		if v.Kind == d.Info().Kind {
			all = append(all, conform.Subject{Device: d, Variant: v})
		}
	}
	if len(all) == 0 {
		t.Errorf("%s has no %s variant", c.Task.Name, d.Info().Kind)
	}
	return all
}

// Apply runs a call's reference on whole streams, for tests with known answers.
// It supplies the edges. Outputs hold whole applications.
func Apply(c *task.Call, in ...stream.View) ([]stream.View, error) {
	t := &task.Tile{Box: stream.BoxOf(c.Space...)}
	view := func(e stream.Elem, p stream.Pattern) stream.View {
		return stream.NewView(e, p.Map(make(stream.Box, len(p.Axes)), t.Box))
	}
	for i, p := range c.Reads {
		e, sizes := c.In[i].Elem, c.In[i].Sizes()
		v := view(e, p)
		stream.Fill(v, e, p.Edge.Value, sizes)
		stream.Gather(v, in[i], p.Edge.Rule, sizes)
		t.In = append(t.In, v)
	}
	for i, p := range c.Writes {
		t.Out = append(t.Out, view(c.Out[i].Elem, p))
	}
	return t.Out, c.Task.Reference(c, t)
}

// View returns a whole stream that holds the given lanes, then zeros.
func View[T stream.Lane](of stream.Type, lanes ...T) stream.View {
	v := stream.NewView(of.Elem, of.Box())
	copy(stream.Lanes[T](v.Data), lanes)
	return v
}
