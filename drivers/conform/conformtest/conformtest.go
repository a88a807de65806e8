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

// Whole returns the tile of all a call's applications, with zeroed views.
func Whole(c *task.Call) *task.Tile {
	box := stream.BoxOf(c.Space...)
	views := func(types []stream.Type, patterns []stream.Pattern) (all []stream.View) {
		for i, p := range patterns {
			all = append(all, stream.NewView(types[i].Elem, p.Map(make(stream.Box, len(p.Axes)), box)))
		}
		return all
	}
	return &task.Tile{Box: box, In: views(c.In, c.Reads), Out: views(c.Out, c.Writes)}
}

// Apply runs a call's reference on whole streams, for tests with known answers.
// It supplies the edges. Outputs hold whole applications.
func Apply(c *task.Call, in ...stream.View) ([]stream.View, error) {
	t := Whole(c)
	for i, p := range c.Reads {
		stream.Fill(t.In[i], c.In[i].Elem, p.Edge.Value, c.In[i].Sizes())
		stream.Gather(t.In[i], in[i], p.Edge.Rule, c.In[i].Sizes())
	}
	return t.Out, c.Task.Reference(c, t)
}

// View returns a whole stream that holds the given lanes, then zeros.
func View[T stream.Lane](of stream.Type, lanes ...T) stream.View {
	v := stream.NewView(of.Elem, of.Box())
	copy(stream.Lanes[T](v.Data), lanes)
	return v
}
