package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/accelnode/accelnode/rm/monitor"
)

func init() { suites["probe"] = (*bench).probeCost }

// probeCost races a job with and without the probe. Noise hides so small a cost,
// so it is also worked out from the number of events and the cost of one.
func (b *bench) probeCost() {
	job := predict(2, b.clean(), "-o residual=/dev/null")
	t := b.race(job, job+" --report probe.json")
	var report monitor.Report
	check(json.Unmarshal(must(os.ReadFile(filepath.Join(b.dir, "probe.json"))), &report))
	if missing := report.Probe.Missing; missing != nil {
		fmt.Fprintln(os.Stderr, "the probe's cost is not measured:", missing[0])
		return
	}
	row("A job with the probe and its report", duration(t[1].seconds), "without "+duration(t[0].seconds), 100*(t[1].seconds/t[0].seconds-1), "% more", atMost(2))

	quickest := func(name string) float64 {
		return slices.Min(b.metrics("./drivers/probe", "BenchmarkWait/"+name, "ns/op"))
	}
	each, waits := (quickest("on")-quickest("off"))/2e9, float64(report.Probe.Histogram("run_queue").Count)
	row("Its programs in the kernel", fmt.Sprintf("%.0f waits at %s", waits, duration(each)), "", 100*waits*each/report.Seconds, "% of the job", atMost(2))
}
