//go:build !race

package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/rm/monitor"
)

var (
	chaosFaults = flag.Int("chaos.faults", 2, "how many faults TestChaos makes")
	chaosSeed   = flag.Uint64("chaos.seed", 1, "which ones")
)

// A trial is a rack of five real nodes, and a job whose result is known.
//
//	top ─┬─ middle ── leaf      other
//	     └─ home
type trial struct {
	folder
	*racktest.Rack
	top, other, middle, leaf, home *racktest.Node
	clip, want                     []byte
}

const trialJob = "run predict %s --block 8 --search 24 -o residual=-"

// newTrial starts one. Only if it is relayed can its nodes be cut off or corrupted.
func newTrial(t *testing.T, relayed bool) *trial {
	if testing.Short() {
		t.Skip("it waits for failovers")
	}
	t.Parallel()
	r := &trial{folder: newFolder(t), Rack: racktest.New(t, binary), clip: generate("noise", 128, 96, 240, "420").y4m()}
	r.Relayed = relayed
	add := func(top bool, join ...*racktest.Node) *racktest.Node {
		return r.Add(racktest.Spec{Join: join, Top: top, Config: "devices = ['cpu']\nthreads = 1\nspread = { when = 'always', piece = '5ms', room = '1MiB' }"})
	}
	r.top = add(true)
	r.other, r.middle, r.home = add(true, r.top), add(false, r.top), add(false, r.top)
	r.leaf = add(false, r.middle)
	r.write("in.y4m", r.clip)
	r.want = r.command(trialJob+" --on cpu", "in.y4m").succeeds()
	return r
}

// A fault is something that happens to a node while a job runs.
type fault struct {
	name                 string
	before, strike, undo func(*racktest.Node)
	// hit says whether it met work in flight, given the node's part of the report.
	hit func(*racktest.Node, *monitor.NodeReport) bool
}

func (r *trial) faults() (killed, frozen, parted, corrupted, joining fault) {
	nothing := func(*racktest.Node) {}
	lost := func(_ *racktest.Node, n *monitor.NodeReport) bool {
		return n.Pieces > 0 && n.LostUnits+n.TwiceUnits+n.TakenUnits > 0
	}
	return fault{"killed", nothing, (*racktest.Node).Kill, (*racktest.Node).Start, lost},
		fault{"frozen", nothing, (*racktest.Node).Freeze, (*racktest.Node).Thaw, lost},
		fault{"cut off for a while", nothing, func(n *racktest.Node) {
			n.Cut()
			racktest.Until(r.t, "home has noticed", func() bool { _, ok := r.home.Tree().Find(n.ID); return !ok })
			n.Heal()
			r.Settle()
		}, nothing, lost},
		fault{"corrupted", nothing, func(n *racktest.Node) { n.Corrupt(3) }, func(n *racktest.Node) { n.Corrupt(0) },
			func(n *racktest.Node, report *monitor.NodeReport) bool { return n.Corrupted() > 0 && lost(n, report) }},
		fault{"joining", (*racktest.Node).Stop, func(n *racktest.Node) {
			n.Start()
			r.Settle()
		}, nothing, func(_ *racktest.Node, n *monitor.NodeReport) bool { return n.Units > 0 }}
}

// start starts the job, and returns once it has written a part of its output, which
// is to be read on from the pipe.
func (r *trial) start(piped bool, part float64) (p *process, got []byte, rest io.Reader) {
	if p = r.command(trialJob+" --report report.json --node %s", "in.y4m", r.home.Dir); piped {
		p = r.command(trialJob+" --report report.json --node %s", "-", r.home.Dir).piping(bytes.NewReader(r.clip))
	}
	p.Stdout = nil
	rest, err := p.StdoutPipe()
	r.check(err)
	r.check(p.Start())
	got = make([]byte, int(part*float64(len(r.want))))
	if _, err := io.ReadFull(rest, got); err != nil {
		p.wait(exitDone)
		r.t.Fatal(err)
	}
	return p, got, rest
}

// survives runs the job until the fault has met work in flight. Every run must give the bytes of a local one.
func (r *trial) survives(n *racktest.Node, f fault, piped bool, part float64) {
	r.t.Helper()
	for try := 1; ; try++ {
		f.before(n)
		r.Settle()
		p, got, out := r.start(piped, part)
		f.strike(n)
		rest, err := io.ReadAll(out)
		p.wait(exitDone)
		r.check(err)
		f.undo(n)
		var report monitor.Report
		text := r.read("report.json")
		r.check(json.Unmarshal(text, &report))
		text, _ = json.Marshal(report.Rack)
		if !bytes.Equal(append(got, rest...), r.want) {
			r.t.Fatalf("with node %s %s, the result differs from a local run's: %s", n.ID, f.name, text)
		}
		worked := slices.ContainsFunc(report.Rack.Nodes[1:], func(other *monitor.NodeReport) bool { return other.ID != n.ID && other.Units > 0 })
		if worked && f.hit(n, report.Rack.Node(n.ID)) {
			r.t.Logf("node %s %s, at try %d, in %.1f s: %s", n.ID, f.name, try, report.Seconds, &p.stderr)
			return
		} else if try == 10 {
			r.t.Fatalf("node %s was never %s while it and others had work: %s", n.ID, f.name, text)
		}
	}
}

func TestAJobSurvivesItsNodes(t *testing.T) {
	r := newTrial(t, false)
	killed, frozen, _, _, joining := r.faults()
	r.survives(r.leaf, killed, false, 0.4)
	r.survives(r.leaf, killed, true, 0.4)
	r.survives(r.leaf, joining, false, 0.1)
	r.survives(r.leaf, frozen, false, 0.4)
	r.survives(r.middle, killed, false, 0.4)
	r.survives(r.other, killed, false, 0.4)
	r.survives(r.top, killed, false, 0.4) // the primary of the job's own node

	// The client's input and output go through the job's own node, so no other can go on.
	r.Settle()
	p, _, out := r.start(false, 0.4)
	r.home.Kill()
	_, err := io.Copy(io.Discard, out)
	r.check(err)
	if p.wait(exitFailed); strings.Count(p.stderr.String(), "\n") != 1 || !strings.Contains(p.stderr.String(), "node") {
		t.Errorf("it said %q", &p.stderr)
	}
}

// TestChaos breaks the network in each way, and then anything at random.
func TestChaos(t *testing.T) {
	r, random := newTrial(t, true), rand.New(rand.NewPCG(*chaosSeed, 0))
	killed, frozen, parted, corrupted, joining := r.faults()
	faults, victims := []fault{killed, frozen, parted, corrupted, joining}, []*racktest.Node{r.top, r.other, r.middle, r.leaf}
	r.survives(r.middle, parted, false, 0.4)
	r.survives(r.leaf, corrupted, false, 0.4)
	for range *chaosFaults {
		r.survives(victims[random.IntN(len(victims))], faults[random.IntN(len(faults))], random.IntN(3) == 0, 0.2+0.3*random.Float64())
	}
}
