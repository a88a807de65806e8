package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/accelnode/accelnode/ci/racktest"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm/fed/cut"
	"github.com/accelnode/accelnode/rm/fed/simulate"
	"github.com/accelnode/accelnode/rm/fed/spread"
	"github.com/accelnode/accelnode/rm/monitor"
)

const oneThread = "devices = ['cpu']\nthreads = 1\n"

func init() {
	suites["rack"] = func(b *bench) {
		noisy := b.filtered("noisy", "-vf noise=alls=18:allf=t")
		long := b.input("double-"+noisy, "ffmpeg -y -v error -stream_loop 1 -i "+noisy+" -strict -1 $OUT")
		b.twoNodes(long)
		b.unequalNodes(long)
		b.pieceCosts()
		b.deaths(noisy)
		b.slowLink(noisy)
	}
	suites["simulation"] = func(b *bench) { b.simulated(b.filtered("noisy", "-vf noise=alls=18:allf=t")) }
}

// A benchRack is real nodes on loopback. The first is given the jobs.
type benchRack struct {
	*racktest.Rack
	bench    *bench
	cleanups []func()
}

func (*benchRack) Helper()                           {}
func (*benchRack) Fatalf(format string, args ...any) { log.Fatalf(format, args...) }
func (*benchRack) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (*benchRack) Failed() bool                      { return false }
func (r *benchRack) Cleanup(f func())                { r.cleanups = append(r.cleanups, f) }

func (r *benchRack) TempDir() string {
	dir := must(os.MkdirTemp("", "accelnode-rack"))
	r.Cleanup(func() { check(os.RemoveAll(dir)) })
	return dir
}

func (r *benchRack) stop() {
	for _, cleanup := range slices.Backward(r.cleanups) {
		cleanup()
	}
}

// startRack starts a node of one thread for each addition to that configuration.
func (b *bench) startRack(relayed bool, configs ...string) *benchRack {
	r := &benchRack{bench: b}
	r.Rack = racktest.New(r, filepath.Join(b.dir, "accelnode"))
	r.Relayed = relayed
	for _, config := range configs {
		r.Add(racktest.Spec{Join: r.Nodes[:min(len(r.Nodes), 1)], Config: oneThread + config})
	}
	r.Settle()
	return r
}

// never keeps a node's own jobs on it.
const never = "spread.when = 'never'"

// run gives a job to a node, and returns the quicker of two runs.
func (r *benchRack) run(n *racktest.Node, job string) (best float64, report monitor.Report) {
	for i := range min(r.bench.runs, 2) {
		start := time.Now()
		r.bench.output("accelnode run " + job + " --report rack.json --node " + n.Dir)
		if took := time.Since(start).Seconds(); i == 0 || took < best {
			best, report = took, r.bench.rackReport()
		}
	}
	return best, report
}

func (b *bench) rackReport() (report monitor.Report) {
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(b.dir, "rack.json"))), &report))
	return report
}

func (b *bench) twoNodes(clip string) {
	r, job := b.startRack(false, "", never), "denoise "+clip+" -o /dev/null"
	defer r.stop()
	one, _ := r.run(r.Nodes[1], job)
	two, report := r.run(r.Nodes[0], job)
	versus(fmt.Sprintf("`denoise` of %d frames on two one-thread nodes", report.Frames), two, "one node", one, atLeast(1.8))
	half := "accelnode run " + job + " --on cpu --threads 1 --frames %d:%d"
	start := time.Now()
	b.output(fmt.Sprintf(half+" & "+half+" && wait", 0, report.Frames/2, report.Frames/2, report.Frames))
	versus("The most that this machine allows: each half in a local process, at once", time.Since(start).Seconds(), "one node", one, target{})
}

// unequalNodes limits three nodes by stopping each for a part of every 50 ms, which takes no privileges.
func (b *bench) unequalNodes(clip string) {
	const period = 50 * time.Millisecond
	r, parts := b.startRack(false, "", "", ""), []float64{0.8, 0.2, 0.2}
	defer r.stop()
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	for i, n := range r.Nodes {
		go func() {
			for running := time.Duration(parts[i] * float64(period)); ctx.Err() == nil; {
				time.Sleep(running)
				check(syscall.Kill(n.PID(), syscall.SIGSTOP))
				time.Sleep(period - running)
				check(syscall.Kill(n.PID(), syscall.SIGCONT))
			}
			stopped <- struct{}{}
		}()
	}
	_, report := r.run(r.Nodes[0], "denoise "+clip+" -o /dev/null")
	stop()
	var units []string
	var worst float64
	for i, n := range r.Nodes {
		<-stopped
		got := report.Rack.Node(n.ID).Units
		units, worst = append(units, fmt.Sprint(got)), max(worst, math.Abs(float64(got)/float64(report.Frames)/(parts[i]/1.2)-1))
	}
	row("Three nodes with CPU shares of 4:1:1: the worst share of frames", strings.Join(units, ":"), "", 100*worst, "% off", atMost(15))
}

func (b *bench) pieceCosts() {
	const pkg = "./rm/fed/spread"
	ours, plain := slices.Max(b.metrics(pkg, "BenchmarkFragments", "MB/s")), slices.Max(b.metrics(pkg, "BenchmarkPlainTLS", "MB/s"))
	row("Moving fragments on loopback", fmt.Sprintf("%.0f MB/s", ours), fmt.Sprintf("plain TLS %.0f MB/s", plain), 100*ours/plain, "%", atLeast(80))
	row("A remote piece of 64 bytes, four under way, both ends on this machine", "", "", slices.Min(b.metrics(pkg, "BenchmarkPiece", "ns/op"))/1e3, " µs", atMost(200))
}

// deaths takes the longest pause in a job's output after one of its two nodes is struck.
func (b *bench) deaths(clip string) {
	r := b.startRack(false, "", "")
	defer r.stop()
	size, victim := must(os.Stat(filepath.Join(b.dir, clip))).Size(), r.Nodes[1]
	for _, fault := range []struct {
		name         string
		strike, undo func()
	}{{"killed", victim.Kill, victim.Start}, {"frozen", victim.Freeze, victim.Thaw}} {
		cmd := b.command("accelnode", "run", "denoise", clip, "-o", "-", "--report", "rack.json", "--node", r.Nodes[0].Dir)
		cmd.Stderr = nil // it tells of the fault
		out := must(cmd.StdoutPipe())
		check(cmd.Start())
		must(io.CopyN(io.Discard, out, size/4))
		fault.strike()
		var pause time.Duration
		for last, err := time.Now(), error(nil); err == nil; last = time.Now() {
			_, err = io.CopyN(io.Discard, out, 1<<20)
			pause = max(pause, time.Since(last))
		}
		check(cmd.Wait())
		n := b.rackReport().Rack.Node(victim.ID)
		row("The longest pause in the output after a node is "+fault.name, fmt.Sprintf("%d frames done again", n.LostUnits+n.TakenUnits+n.TwiceUnits), "", pause.Seconds(), " s", atMost(4))
		fault.undo()
		r.Settle()
	}
}

func (b *bench) slowLink(clip string) {
	r := b.startRack(true, "", never)
	defer r.stop()
	r.Nodes[1].Limit(100e6)
	for _, job := range []string{"denoise " + clip + " --frames 0:30", "predict " + clip} {
		alone, _ := r.run(r.Nodes[1], job+" -o /dev/null")
		both, report := r.run(r.Nodes[0], job+" -o /dev/null")
		name, _, _ := strings.Cut(job, " ")
		versus(fmt.Sprintf("`%s` with a second node at 100 Mbit/s, which got %d frames", name, report.Frames-report.Rack.Nodes[0].Units), both, "alone", alone, atLeast(1))
	}
}

// simulated measures denoise here, and runs it for about a minute on imagined racks.
func (b *bench) simulated(clip string) {
	const tenGigabits, frames = 1.25e9, 12
	seconds := func(to int) float64 {
		b.output(fmt.Sprintf("accelnode run denoise %s -o /dev/null --frames 10:%d --threads 1 --on cpu --report rack.json", clip, to))
		return b.rackReport().Seconds
	}
	one := min(seconds(11), seconds(11))
	costs := simulate.Costs{Unit: (seconds(10+frames) - one) / (frames - 1), Message: 1e-4, Opening: 0.05, Recheck: spread.DefaultRecheck}
	costs.Piece = max(one-costs.Unit, 0)

	ctx := context.Background()
	g := must(must(jobs.Load(ctx, "denoise", kernels.Registry())).Graph(ctx, []stream.Layout{synth.New(1920, 1080, 1000).Layout()}, nil))
	c := must(cut.Choose(cut.Job{Graph: g, Inputs: cut.Shapes(g), Outputs: []string{"out"}, Room: spread.DefaultRoom}))
	costs.Terms, costs.Out = c.Terms, float64(c.Grid.Bytes(c.Grid.Boxes(stream.Span{Hi: 1}, nil)))
	costs.Terms.Longest = spread.DefaultPiece.Seconds()
	row("Measured for the simulation: a frame of `denoise` on one thread", "each piece adds "+duration(costs.Piece), "", costs.Unit*1e3, " ms", target{})
	for _, n := range []int{1, 4, 8, 16, 64, 256, 500} {
		nodes, goal := simulate.Mixed(n, tenGigabits), target{}
		if n == 256 {
			goal = atLeast(90)
		}
		costs.Units, costs.Scattered = int(60*7.5*float64(n)/costs.Unit), true
		scattered := simulate.Run(nodes, costs)
		rate := float64(costs.Units) / scattered.Seconds
		costs.Units, costs.Scattered = min(costs.Units, 30000), false
		single := simulate.Run(nodes, costs)
		row(fmt.Sprintf("Simulated: %d mixed nodes at 10 Gbit/s, data on all", n), fmt.Sprintf("%.0f frames/s", rate),
			fmt.Sprintf("data on one: %.0f frames/s, %.0f%%", float64(costs.Units)/single.Seconds, 100*single.Efficiency()), 100*scattered.Efficiency(), "%", goal)
	}
	// At 10 Gbit/s the largest of those nodes nearly fill their links.
	costs.Units, costs.Scattered = int(60*7.5*256/costs.Unit), true
	free := simulate.Run(simulate.Mixed(256, 10*tenGigabits), costs)
	row("Simulated: 256 mixed nodes at 100 Gbit/s, data on all", fmt.Sprintf("%.0f frames/s", float64(costs.Units)/free.Seconds), "", 100*free.Efficiency(), "%", atLeast(90))
}
