package bench

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/conform/conformtest"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
)

func request(t *testing.T, clip Clip, names ...string) Request {
	r := Request{Tasks: kernels.Registry(), Names: names, Clips: []Clip{clip}, LeftOut: func(why error) { t.Error(why) }}
	var err error
	if r.Jobs, err = jobs.All(t.Context(), r.Tasks); err != nil {
		t.Fatal(err)
	}
	return r
}

func mustCases(t *testing.T, r Request) []Case {
	t.Helper()
	cases, err := r.Cases(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return cases
}

func TestEveryBuiltInTaskRunsOrIsLeftOutAloud(t *testing.T) {
	r := request(t, Clip{64, 48, 3, 10, "422"})
	var notes string
	r.LeftOut = func(why error) { notes += why.Error() }
	cases := mustCases(t, r)
	for _, of := range r.Tasks {
		i := slices.IndexFunc(cases, func(c Case) bool { return c.Call.Task == of })
		if noted := strings.Contains(notes, "for "+of.Name+":"); noted != (i < 0 && of.Spawn == nil) {
			t.Fatalf("%s has case %d, and the notes are %q", of.Name, i, notes)
		} else if i < 0 {
			continue
		}
		c := cases[i].Call
		fill, content, err := cases[i].inputs(t.Context())
		if err == nil {
			res := &Result{Status: Reference, subject: conform.Subject{Device: cpu.Device(1), Variant: of.All()[0]}}
			_, err = res.measure(t.Context(), c, &conform.Workload{Box: sweep(c)[0], Fill: fill, Content: content}, 0)
		}
		if err != nil {
			t.Errorf("%s does not run on its inputs: %v", of.Name, err)
		}
	}
}

func TestCompensateGetsTheVectorsOfTheSearch(t *testing.T) {
	cases := mustCases(t, request(t, Clip{128, 96, 3, 8, "420"}, "motion_search", "compensate"))
	frames, err := cases[0].whole(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	want, err := conformtest.Apply(cases[0].Call, frames...)
	if err != nil {
		t.Fatal(err)
	}
	got, err := cases[1].whole(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if err := stream.Compare(got[1], want[0], cases[1].Call.In[1].Elem, 0); err != nil || len(bytes.Trim(got[1].Data, "\x00")) == 0 {
		t.Errorf("the vectors are not the search's, or all zero: %v", err)
	}
}

func TestASettingNeedNotSuitEveryJob(t *testing.T) {
	r := request(t, Clip{128, 96, 3, 8, "420"}, "motion_search")
	r.Params = map[string][]string{"block": {"4"}, "search": {"0"}}
	if call := mustCases(t, r)[0].Call; call.Int("block") != 4 || call.Int("search") != 0 || call.In[0].Dims[0].Size != 128 {
		t.Errorf("got %v over %v, which is not predict's call", call, call.In[0])
	}
}

func TestSweepSizes(t *testing.T) {
	for want, in := range map[string]stream.Type{
		"240x135x1 480x270x1 960x540x1 1920x1080x1 1920x1080x8": stream.Array(stream.U8, 1920, 1080, 8),
		"1 2 5": stream.Array(stream.U8, 5),
		"1x1":   stream.Array(stream.U8, 1, 1),
		"512x512 1024x1024 2048x2048 4096x4096 8192x8192": stream.Array(stream.U8, 1<<20, 1<<20),
	} {
		c := conformtest.Call(t, kernels.Registry()["delay"], nil, in)
		var names []string
		for _, box := range sweep(c) {
			names = append(names, sizeName(c, box))
		}
		if got := strings.Join(names, " "); got != want {
			t.Errorf("%v gives %s, want %s", in, got, want)
		}
	}
}

func TestAVariantWrongInOneCallIsTimedInNone(t *testing.T) {
	r := request(t, Clip{32, 32, 2, 8, "mono"}, "delay")
	delay := *r.Tasks["delay"]
	delay.Variants = []task.Variant{{Name: "odd", Kind: task.CPU, Prepare: func(c *task.Call) (task.Kernel, error) {
		return task.Kernel{Run: func(tile *task.Tile) error {
			err := delay.Reference(c, tile)
			tile.Out[0].Data[0] += byte(c.Int("by") - 1)
			return err
		}}, nil
	}}}
	r.Params = map[string][]string{"by": {"1", "2"}}
	cases := mustCases(t, r)
	for i, c := range cases {
		cases[i].Call = conformtest.Call(t, &delay, c.Call.Args, c.Call.In...)
	}
	report, err := Run(t.Context(), cases, Options{Devices: []drivers.Device{cpu.Device(2)}, Threads: 2, Time: time.Millisecond, Progress: func(string) {}})
	if err != nil || len(report.Kernels) != 2 || report.Bad() != 1 || report.Verdict != "wrong: delay (odd on cpu)" {
		t.Fatalf("%+v, %v", report, err)
	}
	for _, k := range report.Kernels {
		if reference, odd := k.Results[0], k.Results[1]; reference.Points == nil || odd.Status != Wrong || odd.Points != nil {
			t.Errorf("%s gives %+v and %+v", k.Call, reference, odd)
		}
	}
}

func TestWhereADeviceStartsToWin(t *testing.T) {
	of := &task.Task{Name: "blur"}
	result := func(name string, kind task.Kind, seconds ...float64) *Result {
		res := &Result{Variant: name, Device: string(kind), Status: Right, task: of, subject: conform.Subject{Variant: task.Variant{Kind: kind}}}
		for i, s := range seconds {
			res.Points = append(res.Points, Point{Size: "ABCDE"[i : i+1], EndToEnd: newSeries([]float64{s})})
		}
		return res
	}
	// It wins at A by luck, and no CPU variant reached E.
	device := result("cl", task.OpenCL, 0.5, 4, 2, 1, 1)
	k := &Kernel{Task: of.Name, Results: []*Result{result("go", task.CPU, 1, 9), result("c", task.Native, 2, 2, 4, 8), device}}
	k.compare()
	var gains []float64
	for _, p := range device.Points {
		gains = append(gains, p.SpeedUp)
	}
	if !slices.Equal(gains, []float64{2, 0.5, 2, 8, 0}) || k.Baseline != "go on cpu or c on native" {
		t.Errorf("the speed-ups are %v, over %s", gains, k.Baseline)
	}
	const want = "3 variants right over 1 call; the best gain is blur on opencl at 8× the speed of c on native, end to end at D, and it wins from C"
	if got := (&Report{Kernels: []*Kernel{k}}).verdict(); got != want {
		t.Errorf("the verdict is %q", got)
	}
}

func TestSeriesIgnoresASpike(t *testing.T) {
	s := newSeries([]float64{0.0011, 0.001, 5, 0.0009, 0.0009})
	if s.Median != 0.001 || math.Abs(s.Spread-0.1) > 1e-9 || s.String() != "1 ms ±10%" {
		t.Errorf("%v has a spread of %g", s, s.Spread)
	}
}
