package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/media/synth"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/host/wire"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm/monitor"
)

// Two users with no names, and the weight of the second.
const lightUser, heavyUser, heavyWeight = 61001, 61002, 3

func init() {
	suites["node"] = func(b *bench) {
		n := b.startNode(fmt.Sprintf("[users.%d]\nweight = %d", heavyUser, heavyWeight))
		defer n.stop()
		n.throughSocket()
		n.tinyJob()
		n.crowd()
	}
}

// A servedNode is accelnode serve, in a folder that every user can reach.
type servedNode struct {
	*bench
	state  string
	serve  *exec.Cmd
	client *client.Client
}

func (b *bench) startNode(config string) *servedNode {
	n := &servedNode{bench: b, state: must(os.MkdirTemp("", "accelnode-bench"))}
	file := filepath.Join(n.state, "node.toml")
	check(os.WriteFile(file, []byte(config), 0o600))
	b.output("chmod 711 " + n.state + " && install -m 755 accelnode " + n.state)
	n.serve = b.command("accelnode", "serve", "--state", n.state, "--config", file, "--log-level", "warn")
	n.serve.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	check(n.serve.Start())
	for tries := 0; n.client == nil; tries++ {
		var err error
		if n.client, err = client.Dial(context.Background(), n.state); tries == 1000 {
			check(err)
		}
		time.Sleep(10 * time.Millisecond)
	}
	return n
}

func (n *servedNode) stop() {
	n.client.Close()
	check(n.serve.Process.Signal(syscall.SIGTERM))
	check(n.serve.Wait())
	check(os.RemoveAll(n.state))
}

// peak returns the most memory that the node has had resident, in MiB.
func (n *servedNode) peak() float64 {
	return must(strconv.ParseFloat(n.output(fmt.Sprintf("awk '/VmHWM/ { print $2 / 1024 }' /proc/%d/status", n.serve.Process.Pid)), 64))
}

func (n *servedNode) throughSocket() {
	for _, outputs := range []string{"-o mv.npy", "-o mv.npy -o residual=res.y4m"} {
		run := "accelnode run predict " + n.clean() + " " + outputs
		t := n.race(run, run+" --node "+n.state)
		row("`predict "+outputs+"` through the socket", duration(t[1].seconds), "local "+duration(t[0].seconds), t[1].seconds/t[0].seconds, "×", atMost(1.1))
	}
}

// tinyJob times predict on two frames of 32×32, from a Go client's memory and back.
func (n *servedNode) tinyJob() {
	ctx, clip := context.Background(), synth.New(32, 32, 2)
	in := media.NewMemory(clip.Layout())
	for i := range clip.Layout().Members {
		check(clip.Read(ctx, i, in.View(i)))
	}
	g := must(must(jobs.Load(ctx, "predict", kernels.Registry())).Graph(ctx, []stream.Layout{in.Layout()}, nil))
	job := client.Job{Graph: g, Inputs: map[string]graph.Source{g.Inputs[0].Name: in}, Outputs: map[string]graph.Writer{"vectors": &media.Memory{}}}
	times := make([]float64, 2000)
	for i := range times {
		start := time.Now()
		check(n.client.Run(ctx, job))
		times[i] = time.Since(start).Seconds()
	}
	slices.Sort(times)
	row("Round trip of `predict` on 2 frames of 32×32, median", "99th percentile "+duration(times[len(times)*99/100]), "", times[len(times)/2]*1e3, " ms", atMost(1))
}

func (n *servedNode) crowd() {
	const clients = 64
	clean := n.clean()
	long := n.input("long-"+clean, "ffmpeg -y -v error -stream_loop 9 -i "+clean+" -strict -1 $OUT")
	alone := n.frames(long) / n.race("accelnode run predict " + long + " -o mv.npy --node " + n.state)[0].seconds
	frames := n.frames(clean)
	inTurn := frames / n.race("accelnode run predict " + clean + " -o mv.npy --node " + n.state)[0].seconds
	var rate, share float64
	var peaks []float64
	for range 3 {
		check(os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", n.serve.Process.Pid), []byte("5"), 0)) // forgets the peak
		var running errgroup.Group
		start := time.Now()
		for i := range clients {
			running.Go(n.predictAs(lightUser+uint32(i%2), clean).Run)
		}
		ctx, over := context.WithCancel(context.Background())
		go func() {
			check(running.Wait())
			over()
		}()
		share = n.shareWhileBothWait(ctx, clients/4)
		rate = max(rate, clients*frames/time.Since(start).Seconds())
		peaks = append(peaks, n.peak())
	}
	row("64 clients at once", fmt.Sprintf("%.0f frames/s", rate), fmt.Sprintf("one client %.0f", alone), 100*rate/alone, "%", atLeast(90))
	row("The same, against their jobs one after another", "", fmt.Sprintf("%.0f frames/s", inTurn), 100*rate/inTurn, "%", target{})
	row("The node's peak memory with them, third time", fmt.Sprintf("%.0f MiB", peaks[2]), fmt.Sprintf("first time %.0f MiB", peaks[0]), peaks[2]/peaks[0], "×", atMost(1.1))
	if os.Getuid() != 0 {
		log.Print("The shares of two users are not measured, since that takes root.")
		return
	}
	row("Their shares of the CPU, as two users", fmt.Sprintf("%.2f to 1", share), fmt.Sprintf("weights %d to 1", heavyWeight), 100*math.Abs(share/heavyWeight-1), "% off", atMost(10))
}

// predictAs returns a client of a user, if the benchmark can choose one.
func (n *servedNode) predictAs(uid uint32, clip string) *exec.Cmd {
	cmd := n.command(append([]string{filepath.Join(n.state, "accelnode")}, strings.Fields("run predict - -o /dev/null --node "+n.state)...)...)
	cmd.Dir, cmd.Stdin = n.state, must(os.Open(filepath.Join(n.dir, clip)))
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
	}
	return cmd
}

// shareWhileBothWait returns the ratio of the users' CPU time, over the span in
// which each has at least some jobs, once ctx has ended.
func (n *servedNode) shareWhileBothWait(ctx context.Context, least int) float64 {
	var first, last [2]float64
	for began, ticks := false, time.Tick(100*time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return (last[1] - first[1]) / (last[0] - first[0])
		case <-ticks:
		}
		var usage monitor.Usage
		check(json.Unmarshal(must(n.client.Status(context.Background(), wire.StatusRequest{})).Usage, &usage))
		var busy [2]float64
		crowded := 0
		for _, u := range usage.Users {
			if uid, err := strconv.Atoi(u.Name); err == nil && u.Jobs >= least && (uid == lightUser || uid == heavyUser) {
				busy[uid-lightUser] = u.Devices["cpu"].BusySeconds
				crowded++
			}
		}
		switch {
		case crowded == 2 && !began:
			first, began = busy, true
		case crowded == 2:
			last = busy
		}
	}
}
