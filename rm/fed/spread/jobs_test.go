//go:build !race

package spread_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels/jobs"
)

func sound(samples int) graph.Reader {
	l := stream.Single(stream.Type{Elem: stream.I16, Dims: []stream.Dim{{Name: stream.Channels, Size: 2, Scale: 1}, {Name: "t", Size: samples, Scale: 1}}})
	l.Tags = []string{stream.RateTag + "44100"}
	return synth.Noise(l)
}

// A way is a job, and the dimension along which it is split as a file and as a pipe:
// "" for none, and "-" if it cannot be piped.
type way struct {
	job
	file, pipe string
}

func ways(t *testing.T) []way {
	video, predict := clip(14), job{name: "predict", inputs: clip(14)}
	long := []graph.Reader{synth.New(256, 256, 42)}
	text := func(name, body string) job { return job{name: name, text: "def main(v):\n    " + body, inputs: video} }
	return []way{
		{predict, "t", "t"},
		{job{name: "predict", inputs: video, selection: graph.Selection{"t": {Lo: 3, Hi: 12}, "x": {Lo: 16, Hi: 80}}}, "t", "t"},
		{job{name: "reconstruct", inputs: []graph.Reader{made(t, predict, "residual"), made(t, predict, "vectors")}}, "", ""},
		{job{name: "denoise", inputs: video}, "t", "t"},
		{job{name: "denoise", inputs: clip(20), outputs: []string{"out"}, selection: frames(9, 99)}, "t", "t"},
		{job{name: "interpolate", inputs: video, options: map[string]string{"factor": "5/2"}}, "t", "t"},
		{job{name: "interpolate", inputs: video, selection: frames(5, 22)}, "t", "t"},
		{job{name: "motion", inputs: video}, "t", "t"},
		{job{name: "motion", inputs: clip(24), outputs: []string{"vectors", "cuts"}, selection: frames(2, 20)}, "t", "t"},
		{job{name: "compare", inputs: []graph.Reader{video[0], synth.New(96, 64, 14)}}, "t", "t"},
		{job{name: "composite", options: map[string]string{"size": "96x64", "length": "20", "stars": "5"}}, "t", "-"},
		{job{name: "encode", inputs: video}, "", ""},
		{job{name: "histogram", inputs: long}, "t", "t"},
		{job{name: "scale", inputs: video, options: map[string]string{"size": "130x70"}}, "t", "t"},
		{job{name: "scale", inputs: []graph.Reader{synth.New(320, 256, 1)}, options: map[string]string{"size": "200x300"}}, "y", "t"},
		{job{name: "convert", inputs: video}, "t", "t"},
		{job{name: "filter", inputs: []graph.Reader{array(stream.U16, 40, 30, 90)}, options: map[string]string{"blur": "1", "median": "3", "edge": "mirror"}}, "t", "t"},
		{job{name: "convolve", inputs: []graph.Reader{array(stream.F32, 200, 150), array(stream.F32, 3, 3)}}, "y", "y"},
		{job{name: "lookup", inputs: []graph.Reader{array(stream.U8, 300, 200), array(stream.U16, 256)}}, "y", "y"},
		{job{name: "fir", inputs: []graph.Reader{sound(30000), array(stream.F32, 31)}}, "t", "t"},
		{job{name: "resample", inputs: []graph.Reader{sound(30001)}}, "t", "t"},
		{job{name: "matmul", inputs: []graph.Reader{array(stream.F32, 64, 300), array(stream.F32, 100, 64)}}, "y", "y"},
		{job{name: "matmul", inputs: []graph.Reader{array(stream.F32, 5000, 96), array(stream.F32, 64, 5000)}}, "y", "-"},
		{job{name: "quantize", inputs: []graph.Reader{array(stream.F32, 8, 9000), array(stream.F32, 8, 32)}, outputs: []string{"codes", "distances"}}, "y", "y"},
		{job{name: "quantize", inputs: []graph.Reader{array(stream.F32, 8, 9000)}, options: map[string]string{"train": "8", "rounds": "2"}}, "y", "y"},
		// Near the end of a pipe, these read earlier frames than anywhere else.
		{text("ahead", `return blur(delay(delay(v, by = 3, fill = "edge"), by = -5, fill = "edge"), sigma = 2)`), "t", "t"},
		// The serial part reads the pipe too, and only after the rest has read all of it.
		{job{name: "phases", inputs: long, text: "def main(v):\n    return v.y - cast(mean(blur(v.y, sigma = 3)), 'u8')"}, "t", "t"},
	}
}

func TestEveryJobGivesTheBytesOfALocalRun(t *testing.T) {
	slow(t)
	r := newRack(t, eager(), "b/a", "c/b", "d")
	all := ways(t)
	for _, name := range jobs.Names() {
		if !slices.ContainsFunc(all, func(w way) bool { return w.name == name }) {
			t.Errorf("the job %s is not tested", name)
		}
	}
	for _, w := range all {
		for i, along := range []string{w.file, w.pipe} {
			if w.piped = i == 1; along == "-" {
				continue
			}
			t.Run(fmt.Sprint(w.name, " piped=", w.piped), func(t *testing.T) {
				report := same(t, r.client, w.job)
				single := w.piped && w.inputs[0].Layout().Members[0].Type.Outer().Size == 1
				expect(t, report, report.Along == along && (others(report) > 0 || along == "") || single, "it was split along "+along)
				for _, n := range report.Nodes {
					expect(t, report, n.Fault == "" && !n.Wrong, "no node failed")
				}
			})
		}
	}
}
