package main

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

func init() {
	suites["statistics"] = func(b *bench) {
		for name, text := range map[string]string{"neighbours.py": neighbourPeer, "sobel.star": "def main(video):\n    return sobel(video)\n"} {
			check(os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600))
		}
		b.statisticsAgainstFFmpeg()
		b.neighboursAgainstOpenCV()
	}
}

// neighbourPeer prints OpenCV's least time for the first plane of a clip. Its
// Sobel gives only the two gradients, with no magnitude.
const neighbourPeer = `import sys, timeit, numpy, cv2
cv2.setNumThreads(1)
data = open(sys.argv[1], "rb").read(4 << 20)
x = numpy.frombuffer(data, "u1", 1080 * 1920, data.index(b"FRAME\n") + 6).reshape(1080, 1920)
if sys.argv[2] == "sobel":
    out = numpy.empty(x.shape, "i2")
    call = lambda: [cv2.Sobel(x, cv2.CV_16S, dx, 1 - dx, out) for dx in (0, 1)]
else:
    call = lambda: cv2.medianBlur(x, int(sys.argv[2]))
print(min(timeit.repeat(call, number=1, repeat=20)))
`

func (b *bench) statisticsAgainstFFmpeg() {
	const ours, ffmpeg = oneCore + "accelnode run --on cpu --threads 1 ", oneCore + "ffmpeg -v error -threads 1 -filter_threads 1 -filter_complex_threads 1 -i "
	clean, noisy := b.clean(), b.filtered("noisy", "-vf noise=alls=18:allf=t")
	t := b.race(ours+"compare "+clean+" "+noisy, ffmpeg+clean+" -i "+noisy+" -lavfi [1]split[a][b];[0][a]ssim[c];[c][b]psnr -f null -")
	versus("`compare`", t[0].seconds, "FFmpeg", t[1].seconds, atLeast(2))
	for _, c := range [][2]string{{"filter --median 3", "median"}, {"filter --median 15", "median=7"}, {"sobel.star", "sobel"}} {
		t := b.race(ours+c[0]+" "+clean+" -o -", ffmpeg+clean+" -vf "+c[1]+" -f yuv4mpegpipe -")
		versus("`"+c[0]+"`", t[0].seconds, "FFmpeg", t[1].seconds, atLeast(2))
	}
}

func (b *bench) neighboursAgainstOpenCV() {
	against := func(measure, pkg, benchmark, call string) {
		peer := must(strconv.ParseFloat(b.output(oneCore+python+"neighbours.py "+b.clean()+" "+call), 64))
		versus(measure+", one 1080p plane", slices.Min(b.metrics(pkg, benchmark, "ns/op"))/1e9, "OpenCV", peer, atLeast(1))
	}
	against("The Sobel kernel", "./kernels/sobel", "BenchmarkPlane/^u8$/avx2", "sobel")
	for _, size := range []string{"3", "5", "7", "15", "31"} {
		against("The median kernel of size "+size, "./kernels/median", "BenchmarkPlane/^u8$/^"+size+"$/avx2", size)
	}
}
