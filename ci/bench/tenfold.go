package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/accelnode/accelnode/host/wire"
)

func init() {
	suites["tenfold"] = func(b *bench) {
		b.tenfoldVideo()
		b.tenfoldGraphs()
		b.tenfold("Clients: 12 at once", func(times int) sample { return b.clients(12 * times) })
		check(os.Setenv("TMPDIR", "/dev/shm")) // or the disk's syncs would hide the store's own work
		b.tenfold("Stored objects: put, list and remove 300, on tmpfs", func(times int) sample { return b.objects(300 * times) })
	}
}

// tenfold reports how much the cost of some work grows with ten times as much of it. The result
// is the greater growth, of time or of peak memory. The target leaves a tenth for noise.
func (b *bench) tenfold(what string, measure func(times int) sample) {
	if !b.only.MatchString(what) {
		return
	}
	one, ten := measure(1), measure(10)
	cost := func(s sample) string { return fmt.Sprintf("%s, %.0f MiB", duration(s.seconds), s.mib) }
	row(what, cost(ten), cost(one), max(ten.seconds/one.seconds, ten.mib/one.mib), "×", atMost(11))
}

func (b *bench) tenfoldVideo() {
	const usual = "scale=640:352:out_range=tv,format=yuv420p,trim=end_frame=30"
	longer := func(times int) string { return video(30*times, usual+",loop=-1:30,setpts=N/FRAME_RATE/TB")(b) }
	// Tiling keeps the detail and the motion as they are.
	larger := func(times int) string {
		if times == 1 {
			return longer(1)
		}
		return video(30, usual+",split=2,hstack=2,split=5,vstack=5")(b)
	}
	for _, job := range []string{"predict", "filter --blur 2", "denoise", "interpolate --factor 2 --search 40", "encode"} {
		run := func(clip string) sample {
			return b.race("accelnode run " + job + " " + clip + " -o /dev/null --on cpu")[0]
		}
		name := "`" + strings.Fields(job)[0] + "`"
		b.tenfold("Frames: "+name+", 30 of 640×352", func(times int) sample { return run(longer(times)) })
		b.tenfold("Area: "+name+", the same", func(times int) sample { return run(larger(times)) })
	}
}

// graphs are scripts whose size is n, by their shape.
var graphs = [][2]string{
	{"a chain of %d blurs", "for i in range(n):\n        v = blur(v, sigma = 1)\n    return v"},
	{"a chain of %d sums and flips", "for i in range(n):\n        v = flip(cast(v + i, v), 'x')\n    return v"},
	{"the greatest of %d blurs", "out = v\n    for i in range(n):\n        out = maximum(out, blur(v, sigma = 1 + i / n))\n    return out"},
	{"a chain of %d delays", "for i in range(n):\n        v = maximum(v, delay(v))\n    return v"},
}

func (b *bench) tenfoldGraphs() {
	const n = 200
	for _, g := range graphs {
		b.write("graph.star", "def main(video, *, n = 1):\n    v = video.y\n    "+g[1]+"\n")
		b.tenfold("Graph: "+fmt.Sprintf(g[0], n), func(times int) sample {
			return b.race(fmt.Sprintf("accelnode run graph.star %s -o out.npy --on cpu --n %d", b.file("64x64"), n*times))[0]
		})
	}
}

// onNode times some work on a new node, and takes the node's peak memory.
func (b *bench) onNode(work func(*servedNode)) sample {
	n := b.startNode("")
	defer n.stop()
	start := time.Now()
	work(n)
	return sample{time.Since(start).Seconds(), n.peak()}
}

func (b *bench) objects(count int) sample {
	return b.onNode(func(n *servedNode) {
		ctx := context.Background()
		for i := range count {
			text := strconv.Itoa(i)
			must(n.client.Put(ctx, n.client.Object(wire.Store, "o"+text), ".bin", int64(len(text)), strings.NewReader(text)))
		}
		must(n.client.Stored(ctx, n.client.User()))
		for i := range count {
			check(n.client.Remove(ctx, n.client.Object(wire.Store, "o"+strconv.Itoa(i))))
		}
	})
}

func (b *bench) clients(count int) sample {
	line := "accelnode run predict " + b.file("270p") + " -o /dev/null --node "
	return b.onNode(func(n *servedNode) {
		var running errgroup.Group
		for range count {
			running.Go(n.command(strings.Fields(line + n.state)...).Run)
		}
		check(running.Wait())
	})
}
