//go:build !race

package simulate

import (
	"reflect"
	"testing"

	"github.com/accelnode/accelnode/rm/fed/deal"
)

const tenGigabits = 1.25e9

// denoise is about what that job takes at 1080p.
func denoise(units int) Costs {
	const frame = 3110400
	return Costs{
		Terms: deal.Terms{First: 1, Most: 14, Overlap: 0.5, Bytes: 2 * frame, Margin: 4 * frame, Roomy: true, Longest: 2}, Units: units,
		Unit: 0.15, Piece: 0.04, Out: frame, Message: 1e-4, Opening: 0.05, Recheck: 32,
	}
}

// flat returns nodes of one lane at level 0.
func flat(speeds ...float64) (nodes []Node) {
	for _, speed := range speeds {
		nodes = append(nodes, Node{Parent: -1, Lanes: 1, Speed: speed, Link: tenGigabits})
	}
	return nodes
}

func reaches(t *testing.T, r Result, efficiency float64) {
	t.Helper()
	if t.Logf("%.3f of the ideal %.1f s; %d units taken; %v", r.Efficiency(), r.Ideal, r.Taken, r.Units[:min(len(r.Units), 12)]); r.Efficiency() < efficiency {
		t.Errorf("the efficiency is below %g", efficiency)
	}
}

func TestSharesFollowSpeed(t *testing.T) {
	reaches(t, Run(flat(1, 1), denoise(120)), 0.9)
	for _, speeds := range [][]float64{{1, 1, 4}, {4, 1, 1}, {1, 0.02, 1}} {
		reaches(t, Run(flat(speeds...), denoise(300)), 0.85)
	}
}

func TestALargeRackStaysBusy(t *testing.T) {
	costs := denoise(256 * 3000)
	if costs.Scattered = true; testing.Short() {
		costs.Units /= 4
		reaches(t, Run(Mixed(64, tenGigabits), costs), 0.9)
		return
	}
	reaches(t, Run(Mixed(256, tenGigabits), costs), 0.9)
}

// Here the largest nodes would fill their links if each piece fetched its margin.
func TestRunsSpareTheLinks(t *testing.T) {
	costs := denoise(64 * 5000)
	costs.Unit, costs.Piece, costs.Scattered = 0.09, 0.017, true
	reaches(t, Run(Mixed(64, tenGigabits), costs), 0.915)
}

func TestASingleSourceIsTheLimitOfALargeRack(t *testing.T) {
	costs := denoise(40000)
	r, link := Run(Mixed(256, tenGigabits), costs), float64(costs.Units)*costs.Out/tenGigabits
	if t.Log(r.Seconds/link, r.Taken); r.Seconds < link || r.Seconds > 2*link {
		t.Errorf("it took %.1f s, and its input takes %.1f s over the link", r.Seconds, link)
	}
}

func TestAStalledNodeLosesItsWork(t *testing.T) {
	nodes := flat(1, 1, 1)
	nodes[2].Stalls = 3
	r := Run(nodes, denoise(200))
	if reaches(t, r, 0.6); r.Taken == 0 {
		t.Error("nothing was taken from it")
	}
}

func TestWhatCannotGainStaysAtHome(t *testing.T) {
	slow, quick, tiny := flat(1, 1), denoise(600), denoise(20)
	slow[1].Link, quick.Unit, quick.Piece, tiny.Unit, tiny.Piece = 12.5e6, 0.02, 0.002, 0.003, 0
	tiny.Terms.Bytes, tiny.Terms.Margin, tiny.Out = 1000, 0, 0
	for name, r := range map[string]Result{"a slow link": Run(slow, quick), "a tiny job": Run(flat(1, 1), tiny)} {
		if reaches(t, r, 0.48); r.Units[1] > 0 {
			t.Errorf("%s: the other node was given %d units", name, r.Units[1])
		}
	}
}

func TestASlowLinkNeverSlowsAJob(t *testing.T) {
	for _, unit := range []float64{0.05, 0.08, 0.1, 0.15, 0.3, 0.5} {
		for _, units := range []int{10, 30, 54, 100, 500} {
			nodes, costs := flat(1, 1), denoise(units)
			nodes[1].Link, costs.Unit, costs.Piece = 12.5e6, unit, unit/4
			if both, alone := Run(nodes, costs), Run(nodes[:1], costs); both.Seconds > 1.01*alone.Seconds {
				t.Errorf("%d units of %g s take %.2f s with it, and %.2f s alone: %v", units, unit, both.Seconds, alone.Seconds, both.Units)
			}
		}
	}
}

func TestTheSameRackGivesTheSameResult(t *testing.T) {
	if a, b := Run(Mixed(20, tenGigabits), denoise(2000)), Run(Mixed(20, tenGigabits), denoise(2000)); !reflect.DeepEqual(a, b) {
		t.Errorf("got %v, and then %v", a, b)
	}
}
