package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

func init() {
	suites["arrays"] = func(b *bench) {
		check(os.WriteFile(filepath.Join(b.dir, "peer.py"), []byte(arrayPeer), 0o600))
		b.arraysAgainstPeers()
	}
	suites["volumes"] = (*bench).largeVolumes
}

// arrayPeer does a job with NumPy or SciPy, and notes how long the call alone took.
const arrayPeer = `import sys, time, numpy
job, a, b = sys.argv[1], numpy.load(sys.argv[2]), numpy.load(sys.argv[3])
if job == "convolve":
    from scipy.ndimage import convolve
    call = lambda: convolve(a, b, mode="nearest")
elif job == "quantize":
    from scipy.cluster.vq import vq
    call = lambda: vq(a, b)[0]
else:
    call = lambda: a @ b
start = time.perf_counter()
result = call()
print(time.perf_counter() - start, file=open("calls.txt", "a"))
numpy.save("peer.npy", result)
`

func (b *bench) arraysAgainstPeers() {
	if core := b.output("OPENBLAS_VERBOSE=2 " + python + "-c 'import numpy' 2>&1"); core != "Core: Haswell" {
		log.Fatalf("NumPy does not run OpenBLAS's Haswell kernel, but says %q; run ci/tools/peers.sh", core)
	}
	floats := func(shape string) string { return b.noise("f4", 1, shape) + " " }
	volume := floats("256x256x256")
	for _, c := range []struct {
		job, what, inputs, peer string
		goal                    float64
	}{
		{"convolve", "256³ float32, 3³ weights", volume + floats("3x3x3"), "SciPy", 10},
		{"convolve", "256³ float32, 5³ weights", volume + floats("5x5x5"), "SciPy", 10},
		{"convolve", "256³ uint16, 5³ weights", b.noise("u2", 500, "256x256x256") + " " + floats("5x5x5"), "SciPy", 10},
		{"matmul", "2,048²", floats("2048x2048") + floats("2048x2048"), "OpenBLAS", 0.85},
		{"quantize", "200,000 × 64, 256 codes", floats("200000x64") + floats("256x64"), "SciPy", 2},
		{"quantize", "50,000 × 128, 1,024 codes", floats("50000x128") + floats("1024x128"), "SciPy", 2},
		{"quantize", "2,000,000 × 3 uint8, 64 codes", b.noise("u1", 256, "2000000x3") + " " + b.noise("u1", 256, "64x3"), "SciPy", 2},
	} {
		b.output("rm -f calls.txt")
		t := b.race(oneCore+"accelnode run "+c.job+" "+c.inputs+" -o out.npy --on cpu --threads 1", oneCore+python+"peer.py "+c.job+" "+c.inputs)
		var calls []float64
		for text := range strings.FieldsSeq(b.output("cat calls.txt")) {
			calls = append(calls, must(strconv.ParseFloat(text, 64)))
		}
		versus("`"+c.job+"`, "+c.what, t[0].seconds, c.peer, t[1].seconds, atLeast(c.goal))
		versus("The same, against the peer's call alone", t[0].seconds, c.peer, slices.Min(calls), target{})
	}
}

func (b *bench) largeVolumes() {
	for _, shape := range []string{"1024x1024x1024", "64x4096x4096"} {
		volume := b.noise("f4", 1, shape)
		run := "accelnode run convolve " + volume + " " + b.noise("f4", 1, "5x5x5")
		t := b.race(run+" -o /dev/null", run+" -o out.npy --slice 16:48,500:564,500:564")
		row("`convolve`, 4 GiB as "+shape+", peak memory", duration(t[0].seconds), "", t[0].mib, " MiB", atMost(256))
		row("A slice of 32×64×64 of it", "", "", t[1].seconds*1e3, " ms", atMost(100))
		check(os.Remove(filepath.Join(b.inputs, volume)))
	}
}
