package main

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/drivers/opencl/opencltest"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/pack/packtest"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/monitor"
)

const width, height = 300, 200

// fresnel gives a pixel of the hologram in floats, at the script's defaults.
func fresnel(points []float32, col, row int) float64 {
	const pitch, wavelength = 8e-3, 532e-6
	sum := 0.0
	for p := points; len(p) > 0; p = p[4:] {
		dx := float64(col-width/2)*pitch - math.Round(float64(p[0])/pitch)*pitch
		dy := float64(row-height/2)*pitch - math.Round(float64(p[1])/pitch)*pitch
		if z := float64(p[2]); max(math.Abs(dx), math.Abs(dy)) <= wavelength*z/(2*pitch) {
			sum += float64(p[3]) * math.Cos(2*math.Pi*(z+(dx*dx+dy*dy)/(2*z))/wavelength)
		}
	}
	return min(max(128+64*sum/math.Sqrt(float64(len(points)/4)), 0), 255)
}

func TestFringesFollowFresnel(t *testing.T) {
	t.Setenv("ACCELNODE_CACHE", t.TempDir())
	ctx, tasks, points := t.Context(), task.Registry{}, helix(23) // no point lies halfway between pixels
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	path := filepath.Join(t.TempDir(), "points.npy")
	check(write(ctx, path, points))
	in, err := media.Open(ctx, path, media.Options{})
	check(err)
	defer in.Close()
	source, err := os.Open(packtest.Load(t, "..", tasks).Scripts[0])
	check(err)
	defer source.Close()
	job, err := script.Load(ctx, source.Name(), source, tasks)
	check(err)
	g, err := job.Graph(ctx, []stream.Layout{in.Source().Layout()}, map[string]string{"width": "300", "height": "200"})
	check(err)

	devices := []drivers.Device{native.New(2), opencltest.PoCL(t)}
	for _, d := range devices {
		var out media.Memory
		report, err := rm.Open(rm.Config{Devices: devices, On: []string{d.Info().Name}}).Run(ctx, rm.Job{
			Graph: g, Inputs: map[string]graph.Source{"points": in.Source()}, Outputs: map[string]graph.Writer{"hologram": &out},
		})
		check(err)
		if !slices.ContainsFunc(report.Devices, func(r *monitor.DeviceReport) bool { return r.Name == d.Info().Name && r.Runs > 0 }) {
			t.Errorf("%s did no work: %+v", d.Info().Name, report)
		}
		for i, got := range out.View(0).Data[:width*height] {
			if want := fresnel(points, i%width, i/width); math.Abs(float64(got)-want) > 1 {
				t.Fatalf("on %s, pixel %d is %d, want %.2f", d.Info().Name, i, got, want)
			}
		}
	}
}
