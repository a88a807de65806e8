package opencltest

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/opencl"
	"github.com/accelnode/accelnode/host/task"
)

// Tunings returns the OpenCL variant of a call once for each of its tunings. One
// that uses doubles without saying so in task.Program.Needs fails to build.
func Tunings(tb testing.TB, c *task.Call) []task.Variant {
	tb.Helper()
	v, k, err := c.Best(task.OpenCL)
	if err != nil {
		tb.Fatal(err)
	}
	if k.Program.Arithmetic()&task.Doubles == 0 {
		k.Program.Source = "#undef cl_khr_fp64\n#define double add_Doubles_to_Program_Needs\n#line 1\n" + k.Program.Source
		v.Prepare = func(*task.Call) (task.Kernel, error) { return k, nil }
	}
	var variants []task.Variant
	for _, t := range k.Program.Tunings {
		v.Name = t.String()
		variants = append(variants, opencl.WithTuning(v, t))
	}
	return variants
}

// Conform checks the OpenCL variant of each call on Each device, in tiles of at
// most so many samples. Builds are slow, so a device takes one tuning for each
// call, in turn, unless it is a GPU. With -short, only the first call runs.
func Conform(t *testing.T, samples int, calls ...*task.Call) {
	if testing.Short() {
		calls = calls[:1]
	}
	turn := 0
	Each(t, func(t *testing.T, d drivers.Device) {
		o := conform.Options{Trials: 14, Samples: samples}
		if Slow(d) {
			o = conform.Options{Trials: 4, Samples: samples / 16}
		}
		for i, c := range calls {
			if v, k, err := c.Best(task.OpenCL); err == nil && d.Info().GPU && d.Info().Refuses(c, v, k) != nil {
				continue
			}
			variants := Tunings(t, c)
			if !d.Info().GPU || Slow(d) {
				variants = variants[(turn+i)%len(variants):][:1]
			}
			for _, v := range variants {
				o.Seed++
				if err := conform.Check(t.Context(), c, conform.Subject{Device: d, Variant: v}, o); err != nil {
					t.Error(err)
				}
			}
		}
		turn++
	})
}

// Bench times each tuning of a call's OpenCL variant on every installed device.
// Its figures are the device's own time for one launch, and the rate at which
// that reads and writes.
func Bench(b *testing.B, c *task.Call, w conform.Workload) {
	devices, err := opencl.Discover(b.Context())
	if err != nil || len(devices) == 0 {
		b.Fatal("found no OpenCL device", err)
	}
	for _, d := range devices {
		for _, v := range Tunings(b, c) {
			b.Run(fmt.Sprintf("%s/%s", d.Info().Name, v.Name), func(b *testing.B) {
				if err := bench(b, c, conform.Subject{Device: d, Variant: v}, w); err != nil {
					b.Fatal(err)
				}
			})
		}
	}
}

func bench(b *testing.B, c *task.Call, s conform.Subject, w conform.Workload) error {
	timer, err := conform.NewTimer(b.Context(), c, s, w)
	if err != nil {
		return err
	}
	var busy time.Duration
	var took conform.Time
	_, err = timer.Compute(b.Context(), 1) // some runtimes compile at the first launch
	for err == nil && b.Loop() {
		took, err = timer.Compute(b.Context(), 1)
		busy += took.Busy
	}
	ns := float64(busy) / float64(b.N)
	b.ReportMetric(ns, "ns/op")
	b.ReportMetric(float64(timer.InBytes+timer.OutBytes)/ns, "GB/s")
	return errors.Join(err, timer.Close())
}
