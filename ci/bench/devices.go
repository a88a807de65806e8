package main

import (
	"slices"

	"github.com/accelnode/accelnode/kernels/jobs"
)

// modest is as much as the simulator gets through in a few seconds.
var modest = size{"modest", "270p", "five-seconds", 256, jobs.Names()}

// Both devices run on this machine's cores, so their cells show overheads and say nothing of hardware.
func init() {
	catalogue["270p"], catalogue["five-seconds"] = video(3, "scale=480:270"), sound(5, 2, "pcm_s16le")
	suites["devices"] = func(b *bench) {
		b.eachUse([]size{small, modest}, func(label string, u use) {
			on := u.String() + " --on "
			ways := []way{{"auto", on + "auto"}, {"OpenCL on the CPU (PoCL)", on + "opencl"}}
			if slices.Contains([]string{"predict", "convolve", "quantize"}, u.job) {
				ways = append(ways, way{"FPGA (simulated)", on + "sim"})
			}
			for _, w := range ways[1:] {
				b.once(w.command) // fills the caches of compiled kernels and simulators
			}
			b.compare(label, "cpu", on+"cpu", ways...)
		})
	}
}
