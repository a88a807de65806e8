package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

func init() {
	suites["denoise"] = func(b *bench) {
		// The job was tuned on the first ten frames, among other clips.
		clean := b.filtered("late", "-vf trim=start_frame=30:end_frame=46,setpts=PTS-STARTPTS")
		noisy := func(level, frames int) string {
			return b.input(fmt.Sprintf("noise%d-%d-%s", level, frames, clean),
				fmt.Sprintf("ffmpeg -y -v error -i %s -vf noise=alls=%d:allf=t -frames:v %d -strict -1 $OUT", clean, level, frames))
		}
		b.denoiseQuality("Light", clean, noisy(5, 16), 2.5)
		b.denoiseQuality("Heavy", clean, noisy(18, 16), 10)
		b.output("accelnode run denoise " + clean + " -o denoised.y4m")
		row("Clean footage, PSNR against the input", "", "", b.scoreAfter("denoised.y4m", "null", clean, "null"), " dB", atLeast(45))
		b.denoiseSpeed(noisy(18, 5))
		long := b.race("accelnode run denoise " + b.filtered("noisy", "-vf noise=alls=18:allf=t") + " -o - --on cpu")[0]
		row("Peak memory, the whole clip", duration(long.seconds), "", long.mib, " MiB", atMost(256))
	}
}

// denoiseQuality compares the defaults with each peer at its best. sigma is where the search for that starts.
func (b *bench) denoiseQuality(name, clean, noisy string, sigma float64) {
	b.output("accelnode run denoise " + noisy + " -o denoised.y4m")
	compare := func(frames, peer string, theirs float64, at []float64, t target, pick string) {
		ours := b.scoreAfter("denoised.y4m", "null", clean, pick)
		row(name+" noise, PSNR of "+frames, fmt.Sprintf("%.2f dB", ours), fmt.Sprintf("`%s` %.2f dB at %.3g", peer, theirs, at), ours-theirs, " dB", t)
	}

	// nlmeans is slow, and treats each frame by itself.
	const middle = "trim=start_frame=8:end_frame=9"
	one := b.input("one-"+noisy, "ffmpeg -y -v error -i "+noisy+" -vf "+middle+",setpts=0 -strict -1 $OUT")
	oneClean := b.input("one-"+clean, "ffmpeg -y -v error -i "+clean+" -vf "+middle+",setpts=0 -strict -1 $OUT")
	best, at := climb(1.1, []float64{0.8 * sigma}, func(s []float64) float64 {
		return b.scoreAfter(one, fmt.Sprintf("nlmeans=s=%f", max(s[0], 1)), oneClean, "null")
	})
	compare("frame 8", "nlmeans", best, at, atLeast(0.01), middle)

	best, at = climb(1.25, []float64{3 * sigma, 4 * sigma, sigma, sigma}, func(s []float64) float64 {
		return b.scoreAfter(noisy, fmt.Sprintf("hqdn3d=%f:%f:%f:%f", s[0], s[1], s[2], s[3]), clean, "null")
	})
	compare("16 frames", "hqdn3d", best, at, atLeast(3), "null")
}

func (b *bench) denoiseSpeed(noisy string) {
	for threads, prefix := range []string{oneCore, ""} {
		n := strconv.Itoa(threads + 1)
		t := b.race(prefix+"accelnode run denoise "+noisy+" -o - --on cpu --threads "+n,
			prefix+"ffmpeg -v error -threads "+n+" -filter_threads "+n+" -i "+noisy+" -vf nlmeans=s=8 -f yuv4mpegpipe -")
		versus("5 frames, `--threads "+n+"`", t[0].seconds, "`nlmeans`", t[1].seconds, atLeast(10))
	}
}

// scoreAfter returns the PSNR of a filtered video against another, over the frames that pick leaves of both.
func (b *bench) scoreAfter(video, filter, truth, pick string) float64 {
	return must(strconv.ParseFloat(b.output(fmt.Sprintf(
		`ffmpeg -i %s -i %s -lavfi '[0]%s,%[4]s[a];[1]%[4]s[b];[a][b]psnr' -f null - 2>&1 | sed -n 's/.*PSNR.* average:\([^ ]*\).*/\1/p'`,
		video, truth, filter, pick)), 64))
}

// climb multiplies or divides one setting at a time by a ratio, until none raises the score by 0.01.
func climb(ratio float64, at []float64, score func([]float64) float64) (float64, []float64) {
	best, tried := math.Inf(-1), map[string]bool{}
	try := func(next []float64) bool {
		key := fmt.Sprintf("%.4g", next)
		if tried[key] {
			return false
		}
		tried[key] = true
		s := score(next)
		if s < best+0.01 {
			return false
		}
		best, at = s, next
		return true
	}
	for moved := try(at); moved; {
		moved = false
		for i := range 2 * len(at) {
			next := slices.Clone(at)
			next[i/2] *= math.Pow(ratio, float64(1-i%2*2))
			moved = try(next) || moved
		}
	}
	return best, at
}
