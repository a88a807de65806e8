package spread_test

import (
	"testing"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
)

func clip(frames int) []graph.Reader {
	return []graph.Reader{synth.Noisy{Clip: synth.New(96, 64, frames)}}
}

func array(e stream.Elem, sizes ...int) graph.Reader {
	return synth.Noise(stream.Single(stream.Array(e, sizes...)))
}

func frames(from, to int) graph.Selection { return graph.Selection{"t": {Lo: from, Hi: to}} }

func TestARealTimeJobIsSplitInSpace(t *testing.T) {
	r := newRack(t, eager(), "b/a")
	for _, piped := range []bool{false, true} {
		j := job{name: "filter", inputs: []graph.Reader{synth.New(128, 512, 6)}, piped: piped, options: map[string]string{"blur": "1"}}
		j.settings.Realtime = &wire.Realtime{Rate: 1000}
		report := same(t, r.client, j)
		expect(t, report, report.Along == "y" && others(report) > 0, "both nodes had rows")
		if _, whole, err := try(t, r.client, j); err != nil || whole.Realtime.Frames != 6 {
			t.Errorf("its deadlines were not kept count of: %+v, %v", whole.Realtime, err)
		}
	}
}

func TestASmallJobStaysLocal(t *testing.T) {
	config := eager()
	config.Spread.When.Always = false
	r := newRack(t, config, "b/a")
	report := same(t, r.client, job{name: "scale", inputs: clip(8), options: map[string]string{"size": "48x32"}})
	expect(t, report, len(report.Nodes) == 1 && report.Why == "it is too small to gain", "it stayed")
}

func TestErrorsAreThoseOfALocalRun(t *testing.T) {
	r := newRack(t, eager(), "b/a")
	for _, j := range []job{
		{name: "compare", inputs: []graph.Reader{clip(9)[0], clip(9)[0]}, piped: true, selection: frames(20, 30)},
		{name: "predict", inputs: clip(9), selection: graph.Selection{"x": {Lo: 1, Hi: 8}}},
		{name: "unequal", text: "def main(a, b):\n    return blur(a, sigma = 1) + b", inputs: []graph.Reader{clip(9)[0], clip(12)[0]}, piped: true},
	} {
		_, want := j.local(t)
		if _, _, got := try(t, r.client, j); want == nil || got == nil || got.Error() != want.Error() {
			t.Errorf("%s: got %v, want %v", j.name, got, want)
		}
	}
}
