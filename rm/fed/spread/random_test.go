//go:build !race

package spread_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/stream"
)

var randomJobs = flag.Int("jobs", 24, "how many jobs TestRandomJobs makes")

// randomJob returns a chain of steps that reach, skip, reverse, feed back or sum up along t.
func randomJob(random *rand.Rand) job {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	lines := []string{"def main(v):", "x = v"}
	for range 1 + random.IntN(4) {
		lines = append(lines, "x = "+pick(
			fmt.Sprintf("delay(x, by = %s, fill = %q)", pick("-4", "-1", "1", "3"), pick("edge", "zero")),
			fmt.Sprintf("blur(x, sigma = %q, edge = %q)", pick("1,1,1", "0,2,0", "0.5,0,0.5"), pick("clamp", "mirror", "wrap")),
			fmt.Sprintf("blur(x, sigma = '1,1,1') ^ delay(x, by = %s, fill = 'edge')", pick("-2", "2")),
			fmt.Sprintf("decimate(x, t = %s)", pick("2", "3")),
			fmt.Sprintf("crop(x, t = (%s, None))", pick("1", "5")),
			pick("flip(x, 't')", "flip(x, 'y')", "transpose(x)"),
			"(lambda y: feedback(y, lambda f: y ^ delay(f, fill = 'zero')))(x)",
			"x ^ max(x, 't')",
		))
	}
	lines = append(lines, "return {'a': blur(x, sigma = '0,1,1'), "+pick("", "", "'b': decimate(x, t = 2)", "'b': sum(x, 'x', 'y')", "'b': select(x, less(x, 3))", "'b': v")+"}")
	j := job{name: "random", text: strings.Join(lines, "\n    "), inputs: []graph.Reader{array(stream.U8, 48, 40, 20+random.IntN(80))}, piped: random.IntN(2) == 0}
	if from := random.IntN(40); from < 20 {
		j.selection = frames(from, from+1+random.IntN(90))
	}
	return j
}

func TestRandomJobs(t *testing.T) {
	r, spread := newRack(t, eager(), "b/a", "c/b"), 0
	for seed := range uint64(*randomJobs) {
		j := randomJob(rand.New(rand.NewPCG(seed, 0)))
		if _, err := j.graph(t); err != nil {
			continue // such as a pipe that is reversed
		}
		if _, want := j.local(t); want == nil {
			spread += min(others(same(t, r.client, j)), 1)
		} else if _, _, got := try(t, r.client, j); got == nil {
			t.Errorf("a local run fails with %v", want)
		}
		if t.Failed() {
			t.Fatalf("job %d, piped=%v, of %v, selecting %v:\n%s", seed, j.piped, j.inputs[0].Layout().Members[0].Type, j.selection, j.text)
		}
	}
	if t.Log(spread, "jobs were spread"); spread < *randomJobs/4 {
		t.Error("that is too few")
	}
}
