package main

import (
	"fmt"
	"os"
	"time"
)

func init() {
	suites["store"] = func(b *bench) {
		// The store must lie on the same disk as the copies.
		defer os.Setenv("TMPDIR", os.Getenv("TMPDIR")) //nolint:errcheck // it was set a moment ago
		check(os.Setenv("TMPDIR", b.dir))
		n := b.startNode("")
		defer n.stop()
		n.putAndGet()
	}
}

// putAndGet times transfers of a clip that is in the page cache. Each ends with
// its bytes on the disk, so get is followed by a sync of its file.
func (n *servedNode) putAndGet() {
	clean := n.clean()
	clip := n.input("triple-"+clean, "ffmpeg -y -v error -stream_loop 2 -i "+clean+" -strict -1 $OUT")
	size := float64(must(os.Stat(n.dir + "/" + clip)).Size())
	store := func(words string) string { return "accelnode store " + words + " --node " + n.state }
	get := func(name string) string { return store("get "+name+" -o copy.y4m") + " && sync copy.y4m" }
	n.output(store("put cold "+clip) + " && " + store("gc --cold-after 0s"))
	n.output("accelnode run convert " + clip + " -o store:stream --node " + n.state)
	steps := []struct {
		name, command, undo string
		goal                target
		best                float64
	}{
		{command: "dd if=" + clip + " of=copy.y4m bs=1M conv=fsync status=none", undo: "rm copy.y4m"},
		{command: "cp --reflink=never " + clip + " copy.y4m && sync copy.y4m", undo: "rm copy.y4m"},
		{name: "`store put`", command: store("put clip " + clip), undo: "true", goal: atLeast(70)},
		{name: "`store get`, then `sync`", command: get("clip"), undo: "cmp copy.y4m " + clip + " && rm copy.y4m && " + store("rm clip"), goal: atLeast(70)},
		{name: "The same, of a job's output", command: get("stream"), undo: "rm copy.y4m", goal: atLeast(70)},
		{name: "The same, of a cold object", command: get("cold"), undo: "rm copy.y4m"},
	}
	for run := range n.runs {
		for i := range steps {
			s := &steps[i]
			n.output("sync -f .")
			start := time.Now()
			n.output(s.command)
			if took := time.Since(start).Seconds(); run == 0 || took < s.best {
				s.best = took
			}
			n.output(s.undo)
		}
	}
	rate := func(seconds float64) string { return fmt.Sprintf("%.0f MB/s", size/seconds/1e6) }
	copying := min(steps[0].best, steps[1].best)
	for _, s := range steps[2:] {
		row(s.name, rate(s.best), "synced `dd` or `cp` "+rate(copying), 100*copying/s.best, "%", s.goal)
	}
}
