package script_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
)

// runScript runs a script on the int16 array [[1, -2, 3], [4, 5, 60]], by way of
// its graph's encoding, and returns the int16 of its output.
func runScript(ctx context.Context, text string) ([]int16, error) {
	in, out := media.NewMemory(stream.Single(stream.Array(stream.I16, 3, 2))), new(media.Memory)
	copy(stream.Lanes[int16](in.View(0).Data), []int16{1, -2, 3, 4, 5, 60})
	job, err := script.Load(ctx, "job.star", strings.NewReader(text), kernels.Registry())
	if err != nil {
		return nil, err
	}
	g, err := job.Graph(ctx, []stream.Layout{in.Layout()}, nil)
	if err != nil {
		return nil, err
	}
	encoded, err := g.Encode()
	if err == nil {
		g, err = graph.Decode(encoded, job.Tasks())
	}
	if err == nil {
		_, err = rm.Open(rm.Config{Devices: []drivers.Device{}}).Run(ctx, rm.Job{
			Graph: g, Inputs: map[string]graph.Source{"v": in}, Outputs: map[string]graph.Writer{script.SoleOutput: out},
		})
	}
	if err != nil {
		return nil, err
	}
	return stream.Lanes[int16](out.View(0).Data), nil
}

func TestSpawnedFunctions(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []int16
	}{
		"a loop": {`
def halve(v, below):
    while value(max(v)) >= below[0]:
        v = compute(v // 2)
    return v
def main(v): return spawn(halve, v, below = [10, float("inf")])`, []int16{0, -1, 0, 0, 0, 7}},
		"values": {`
def look(v):
    if value(v) != [[1, -2, 3], [4, 5, 60]] or value(mean(v, "y")) != [2.5, 1.5, 31.5] or value(min(v) * 0.25) != -0.5 or value(less(v, 0))[0] != [0, 1, 0]:
        fail(value(v))
    return v
def main(v): return spawn(look, v)`, []int16{1, -2, 3, 4, 5, 60}},
		"nesting": {`
def down(v, n): return v if n == 0 else spawn(down, compute(cast(v + value(v)[0][0], v)), n = n - 1)
def main(v): return spawn(down, v, n = 3)`, []int16{8, 5, 10, 11, 12, 67}},
		"several results, one of them narrower": {`
def both(a, b): return compute(a, cast(min(b, "y"), "i10"))
def main(v):
    whole, least = spawn(both, v, v * 2, like = [v, ("i16", (3,))])
    return cast(whole - least, v)`, []int16{-1, 2, -3, 2, 9, 54}},
		"a length that depends on samples": {`
def rows(v): return crop(v, y = (value(v)[0][0], None))
def main(v): return cast(spawn(rows, v, like = ("i16", [None, 3])) + 1, v)`, []int16{5, 6, 61}},
		"one that nothing needs": {`
def never(v): fail("it ran")
def main(v, other = None):
    spawn(never, v)
    return other or v`, []int16{1, -2, 3, 4, 5, 60}},
	} {
		if got, err := runScript(t.Context(), c.text); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, c.want)
		}
	}
}

func TestMistakesInSpawning(t *testing.T) {
	const main = "\ndef main(v): return spawn(f, v)"
	for text, want := range map[string]string{
		"def main(v): return value(v)":                                             "job.star:1: value: samples exist only in a function that spawn runs",
		"def main(v): return spawn(lambda v: v, v)":                                "job.star:1: spawn: it runs a function that a def at the top",
		"def main(v): return spawn(main)":                                          "job.star:1: spawn: pass a function, then its streams",
		"def main(v): return spawn(main, v, 3)":                                    "job.star:1: spawn: a number is not a stream or a video; pass it by name",
		"def main(v): return spawn(main, v, w = [v])":                              `job.star:1: spawn: option "w" is a list of length 1`,
		"def main(v): return spawn(main, v, like = 3)":                             "job.star:1: spawn: like is 3",
		"def main(v): return spawn(main, v, like = ('u8', [2, None]))":             `job.star:1: task "spawn": output "results": only the outermost`,
		"def main(v): return feedback(v, lambda u: spawn(main, u))":                "job.star:1: a spawning task needs all of its inputs first",
		"def f(v):\n  return value(v)[7]" + main:                                   "job.star:2: list index 7 out of range",
		"def f(v):\n  return value(v)" + main:                                      "job.star:1: f returned a list of length 2",
		"def f(v):\n  return v * 0.5" + main:                                       `job.star:3: task "spawn" gave f32[x=3 y=2] where it declared i16[x=3 y=2]`,
		"def f(v):\n  return v.replace(y = v)" + main:                              "job.star:1: f returned video(y: i16[x=3 y=2]), which lacks",
		"def f(v):\n  return compute(v, 3)" + main:                                 "job.star:2: compute: pass only streams",
		"def f(v):\n  return value(v, v)" + main:                                   "job.star:2: value: pass one stream",
		"def f(v):\n  value(spawn(f, v, like = ('u8', [2000, 2000])))" + main:      "job.star:2: value: u8[x=2000 y=2000] has more than the limit",
		"def f(v):\n  while True: compute(v)" + main:                               "job.star:2: it passed the limit of 20000000 steps",
		"def f(v):\n  return compute(spawn(f, v))" + main:                          "job.star:2: spawning tasks nest more than the limit of 32 deep",
		"def g(v): fail('inner')\ndef f(v):\n  return compute(spawn(g, v))" + main: "job.star:1: inner",
		"def f(v, needed):\n  return v" + main:                                     "job.star:2: function f missing 1 argument (needed)",
	} {
		if _, err := runScript(t.Context(), text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestASpawnedFunctionIsInterrupted(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := runScript(ctx, "def f(v):\n  while True: v = compute(v // 2)\ndef main(v): return spawn(f, v)")
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
