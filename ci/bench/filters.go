package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

func init() {
	suites["filters"] = func(b *bench) {
		check(os.WriteFile(filepath.Join(b.dir, "filters.py"), []byte(filterPeer), 0o600))
		b.filtersAgainstFFmpeg()
		b.filtersAgainstOpenCV()
		b.soundAgainstSciPy()
	}
}

// filterPeer prints the least time of a call, or of the quickest among several.
// SciPy gets float32 with each channel in a row, which suits it best.
const filterPeer = `import sys, timeit, numpy
job = sys.argv[1]
if job in ("fir", "resample"):
    from scipy import signal
    from scipy.io import wavfile
    x = numpy.ascontiguousarray(wavfile.read(sys.argv[2])[1].T, "f4")
    calls = [lambda: signal.resample_poly(x, 160, 147, axis=1)]
    if job == "fir":
        taps = numpy.load(sys.argv[3])
        calls = [lambda: signal.oaconvolve(x, taps[None], axes=1), lambda: [signal.convolve(row, taps) for row in x]]
else:
    import cv2
    cv2.setNumThreads(1)
    x = numpy.random.default_rng(1).integers(0, 256, (1080, 1920), "u1")
    blur = lambda sigma: cv2.GaussianBlur(x, (0, 0), sigma)
    calls = 10 * [{
        "blur": lambda: blur(2),
        "sharpen": lambda: cv2.addWeighted(x, 2, blur(1), -1, 0),
        "lanczos": lambda: cv2.resize(x, (1280, 720), interpolation=cv2.INTER_LANCZOS4),
        "bicubic": lambda: cv2.resize(x, (1280, 720), interpolation=cv2.INTER_CUBIC),
        "bilinear": lambda: cv2.resize(x, (1280, 720), interpolation=cv2.INTER_LINEAR),
        "area": lambda: cv2.resize(x, (1280, 720), interpolation=cv2.INTER_AREA),
    }[job]]
print(min(min(timeit.repeat(call, number=1, repeat=3)) for call in calls))
`

func (b *bench) peerCall(args string) float64 {
	return must(strconv.ParseFloat(b.output(oneCore+python+"filters.py "+args), 64))
}

func (b *bench) filtersAgainstFFmpeg() {
	const (
		chain     = "filter --blur 2 --sharpen 1 --size 1280x720"
		scale     = "scale=1280:720:flags="
		peerChain = "gblur=2,unsharp," + scale + "lanczos"
	)
	clean := b.clean()
	for _, c := range []struct {
		job, peer string
		goal      float64
	}{
		{chain, peerChain, 3},
		{chain + " --region 256x256+512+232", peerChain + ",crop=256:256:512:232", 20},
		{"filter --blur 2", "gblur=2", 2},
		{"filter --sharpen 1", "unsharp", 2},
		{"scale --method lanczos", scale + "lanczos", 2},
		{"scale --method bicubic", scale + "bicubic", 2},
		{"scale --method bilinear", scale + "bilinear", 2},
		{"scale --method area", scale + "area", 2},
	} {
		t := b.race(oneCore+"accelnode run "+c.job+" "+clean+" -o - --on cpu --threads 1",
			oneCore+"ffmpeg -v error -threads 1 -filter_threads 1 -i "+clean+" -vf "+c.peer+" -f yuv4mpegpipe -")
		versus("`"+c.job+"`", t[0].seconds, "FFmpeg", t[1].seconds, atLeast(c.goal))
	}
}

func (b *bench) filtersAgainstOpenCV() {
	for _, name := range []string{"blur", "sharpen", "lanczos", "bicubic", "bilinear", "area"} {
		ours := slices.Min(b.metrics("./kernels/separable", "BenchmarkTasks/^"+name+"$/avx2", "ns/op")) / 1e9
		versus("The "+name+" kernel, one 1080p plane", ours, "OpenCV", b.peerCall(name), atLeast(1))
	}
}

func (b *bench) soundAgainstSciPy() {
	sound := b.input("stereo.wav", "ffmpeg -y -v error -f lavfi -i anoisesrc=r=44100:d=120:seed=1 -ac 2 $OUT")
	compare := func(what, job string) {
		t := b.race(oneCore + "accelnode run " + job + " -o - --on cpu --threads 1")
		versus(what+", 2 minutes of stereo", t[0].seconds, "SciPy's call alone", b.peerCall(job), atLeast(2))
	}
	compare("`resample`, 44.1 to 48 kHz", "resample "+sound)
	for _, n := range []int{31, 255, 1023, 8191} {
		compare(fmt.Sprintf("`fir`, %d taps", n), "fir "+sound+" "+b.noise("f4", 1/float64(n), strconv.Itoa(n)+"x"))
	}
}
