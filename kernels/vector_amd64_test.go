package kernels_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/cpu"

	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
)

// scalar gives the reason for each call that has no vector variant. A key is a
// pattern for the start of "task: input types to output type".
var scalar = map[string]string{
	"checksum:":                     "its library hashes with AVX2",
	"(interleave|last|paint):":      "it moves whole rows with copy",
	"count_bins:":                   "AVX2 has no scatter",
	"draw_flow:":                    "it copies the picture, and draws a line for each block",
	"(as_vectors|lane): i16x2":      "it has one element for each block",
	"mpeg2_range:":                  "it reads one element for each block",
	"(numbers|ones|scores|verify):": "it makes a table once, or a few numbers for each frame",
}

func TestScalarCallsHaveReasons(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("the processor lacks AVX2")
	}
	found := map[string]string{} // who makes each scalar call
	note := func(who string, c *task.Call) {
		if v, _, err := c.Best(task.CPU); err == nil && !strings.HasPrefix(v.Name, "avx") && !c.Task.Shift {
			var elems []string
			for _, in := range c.In {
				elems = append(elems, in.Elem.String())
			}
			found[fmt.Sprintf("%s: %s to %v", c.Task.Name, strings.Join(slices.Compact(elems), " "), c.Out[0].Elem)] = who
		}
	}
	for _, c := range usual(t) {
		note("the registry", c)
	}
	for _, u := range usualJobs() {
		for _, c := range u.calls(t) {
			note(fmt.Sprintf("%s %v on %v", u.job, u.options, c.In), c)
		}
	}

	unused := maps.Clone(scalar)
	for _, call := range slices.Sorted(maps.Keys(found)) {
		excused := false
		for pattern := range scalar {
			if regexp.MustCompile("^(" + pattern + ")").MatchString(call) {
				excused = true
				delete(unused, pattern)
			}
		}
		if !excused {
			t.Errorf("%s has no vector variant, in %s; write one, or give the reason in scalar", call, found[call])
		}
	}
	for pattern := range unused {
		t.Errorf("no scalar call matches %q; delete it from scalar", pattern)
	}
}

// A usualJob is a built-in job, or an expression of a script over v, with its inputs.
type usualJob struct {
	job     string
	options map[string]string
	inputs  []stream.Layout
}

func usualJobs() (all []usualJob) {
	add := func(line string, inputs ...stream.Layout) {
		u := usualJob{job: line, options: map[string]string{}, inputs: inputs}
		if words := strings.Split(line, " --"); len(words) > 1 {
			u.job = words[0]
			for _, option := range words[1:] {
				name, value, _ := strings.Cut(option, " ")
				u.options[name] = value
			}
		}
		all = append(all, u)
	}
	array := func(e stream.Elem, sizes ...int) stream.Layout { return stream.Single(stream.Array(e, sizes...)) }

	add("composite")
	for _, e := range []stream.Elem{stream.U8, stream.U16.WithMax(1023), stream.U16} {
		video := synth.New(1280, 720, 8).Layout()
		for i, m := range video.Members[:3] {
			video.Members[i].Type = m.Type.WithElem(e)
		}
		for _, line := range []string{
			"predict", "predict --block 4", "predict --block 8", "predict --block 32", "predict --block 64",
			"denoise", "motion", "motion --block 8", "interpolate --factor 2", "histogram",
			"filter --median 3 --blur 2 --sharpen 1", "filter --median 5", "filter --median 15", "scale --size 640x360", "scale --size 1920x1080",
			"sobel(v)", "to_yuv(to_rgb(v))", "transpose(v)", `flip(v, "x")`, "decimate(v, x = 2)", "cast(v * 0.8 + 20, v)",
			`sum(v.y, "x", "y")`, `max(v.y, "t")`, "select(v.y, greater(v.y, 9))", "positions(greater(v.y, 9))",
		} {
			add(line, video)
		}
		add("compare", video, video)
		add("lookup", video, array(e, 1<<e.Depth()))
		video.Members = append(slices.Clone(video.Members), stream.Member{Name: stream.Checksum, Type: stream.Array(stream.U64, 8)})
		add("reconstruct", video, array(stream.I16, 2, 80, 45, 8))
	}
	add("encode", synth.New(1280, 720, 8).Layout())
	for _, e := range []stream.Elem{stream.U8, stream.I16, stream.U16, stream.I32, stream.F32, stream.F64} {
		square := array(e, 1024, 1024)
		for _, line := range []string{"filter --blur 2", "filter --median 3", "scale --size 300,300", "histogram --bins 64 --range 0,64", `sum(v, "x")`, "transpose(v)"} {
			add(line, square)
		}
		add("convolve", square, array(stream.F32, 5, 5))
		add("convolve", square, array(e, 5, 5))
		add("matmul", square, square)
		add("quantize", array(e, 64, 20000), array(e, 64, 256))
		add("fir", array(e, 2, 500000), array(stream.F32, 63))
		add("resample --source 44100", array(e, 2, 500000))
	}
	return all
}

// calls returns the calls that touch enough samples to matter.
func (u usualJob) calls(t *testing.T) (calls []*task.Call) {
	const few = 100_000 // under an eighth of any input
	job, err := jobs.Load(t.Context(), u.job, kernels.Registry())
	if strings.Contains(u.job, "(") {
		job, err = script.Load(t.Context(), "line.star", strings.NewReader("def main(v):\n    return "+u.job), kernels.Registry())
	}
	if err != nil {
		t.Fatal(err)
	}
	g, err := job.Graph(t.Context(), u.inputs, u.options)
	if err != nil {
		t.Errorf("%s: %v", u.job, err)
		return nil
	}
	for _, n := range g.Nodes {
		if n.Call != nil && slices.ContainsFunc(slices.Concat(n.Call.In, n.Call.Out), func(s stream.Type) bool { return s.Box().Volume() > few }) {
			calls = append(calls, n.Call)
		}
	}
	return calls
}
