package main

import (
	"slices"
	"strings"
)

func init() {
	suites["opencl"] = func(b *bench) {
		device := b.output("accelnode devices --on opencl | awk 'NR == 2 { print $1 }'")
		ten := b.filtered("ten", "-frames:v 10")
		for _, job := range []string{"predict " + ten + " -o mv.npy", "filter " + ten + " -o out.y4m --blur 2", "predict " + b.filtered("tiny", "-vf scale=64:64 -frames:v 5") + " -o mv.npy"} {
			run := "accelnode run " + job + " --on "
			t := b.race(run+"cpu", run+device, run+"auto")
			best := min(t[0].seconds, t[1].seconds)
			words := strings.Fields(job)
			row("`--on auto`, `"+words[0]+"`, "+strings.Split(words[1], "-")[0], duration(t[2].seconds),
				"cpu "+duration(t[0].seconds)+", "+device+" "+duration(t[1].seconds), t[2].seconds/best, "×", atMost(1.1))
		}
		launch := slices.Min(b.metrics("./drivers/opencl", "BenchmarkLaunch/"+device+"/batches=1", "ns/op"))
		row("A launch through the worker, waited for", "", "", launch/1e3, " µs", atMost(50))
		launch = slices.Min(b.metrics("./drivers/opencl", "BenchmarkLaunch/"+device+"/batches=[^1]", "ns/op"))
		row("The same, pipelined", "", "", launch/1e3, " µs", atMost(50))
		start := slices.Min(b.metrics("./drivers/opencl", "BenchmarkStartUp/"+device, "ns/op")) / 1e9
		runtime := b.race("clinfo -l")[0].seconds
		row("Start-up with a warm cache", duration(start), "`clinfo -l` "+duration(runtime), (start-runtime)*1e3, " ms more", atMost(100))
	}
}
