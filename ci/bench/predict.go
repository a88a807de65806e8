package main

import (
	"fmt"
	"slices"
)

func init() {
	suites["predict"] = func(b *bench) {
		b.searchAgainstPeers()
		b.searchScaling()
		b.engineCosts()
	}
}

// predict returns the command for the main job, on the CPU.
func predict(threads int, clip, more string) string {
	return fmt.Sprintf("accelnode run predict %s -o vectors=mv.npy --on cpu --threads %d %s", clip, threads, more)
}

// x264 returns the peer's command. It has no search-only mode, so its search
// time is that with esa less that with dia.
func x264(method, clip string) string {
	return "x264 --quiet --no-progress --threads 1 --preset ultrafast --subme 1 --qp 10 --keyint infinite --merange 16 --me " + method + " -o /dev/null " + clip
}

func (b *bench) searchAgainstPeers() {
	clean := b.clean()
	frames := b.frames(clean)
	var onClean float64
	for _, c := range []struct {
		name, clip string
		goal       float64
	}{{"clean", clean, 3}, {"noisy", b.filtered("noisy", "-vf noise=alls=18:allf=t"), 2.5}} {
		t := b.race(oneCore+predict(1, c.clip, ""), oneCore+x264("esa", c.clip), oneCore+x264("dia", c.clip))
		// x264 does not search the first frame.
		versus("One core, "+c.name+" footage, a frame", t[0].seconds/frames, "x264", (t[1].seconds-t[2].seconds)/(frames-1), atLeast(c.goal))
		if c.clip == clean {
			onClean = t[0].seconds / frames
		}
	}
	// Of five frames it searches four, each in two directions.
	t := b.race(oneCore + "ffmpeg -v error -threads 1 -i " + b.filtered("five", "-frames:v 5") + " -vf mestimate=method=esa:search_param=16 -f null -")
	versus("One core, clean footage, a frame", onClean, "FFmpeg `mestimate`", t[0].seconds/8, target{})

	// Frame 0 is left out, since it is searched against flat grey.
	const searched, differences = 40, 120 * 68 * 33 * 33 * 256 / 1e9
	b.input("random.yuv", fmt.Sprintf("head -c %d /dev/urandom > $OUT", (searched+1)*1920*1080))
	rate := differences * searched / b.race(oneCore + predict(1, "random.yuv", "--raw 1920x1080:gray --frames 1:"))[0].seconds
	peak := b.searchPeak()
	row("One core, pure noise", fmt.Sprintf("%.0f G differences/s", rate), fmt.Sprintf("`vpsadbw` peak %.0f", peak), 100*rate/peak, "%", atLeast(80))
}

// searchPeak returns the most absolute differences that a core can take, in billions a second.
func (b *bench) searchPeak() float64 {
	return slices.Max(b.metrics("./kernels/motion", "BenchmarkPeak", "Gdiff/s"))
}

func (b *bench) searchScaling() {
	clean := b.clean()
	frames := b.frames(clean)
	long := b.input("long-"+clean, "ffmpeg -y -v error -stream_loop 9 -i "+clean+" -strict -1 $OUT")
	tiny := b.filtered("tiny", "-vf scale=64:64 -frames:v 5")
	const residual = "-o residual=res.y4m"
	b.output("accelnode devices") // or the first long run lists them, in a worker whose memory would count
	t := b.race(
		oneCore+predict(1, clean, ""), predict(2, clean, ""), oneCore+predict(1, clean, residual), oneCore+predict(1, tiny, ""),
		oneCore+predict(1, clean, "--region 256x256+832+416"), oneCore+predict(1, clean, "--frames 22:32"),
		"accelnode run predict "+tiny+" -o mv.npy "+residual,
		"accelnode run predict "+clean+" -o mv.npy "+residual, "accelnode run predict "+long+" -o mv.npy -o residual=/dev/null")
	full, two, withResidual, start := t[0].seconds, t[1].seconds, t[2].seconds, t[3].seconds
	versus("Two threads, a frame", two/frames, "one", full/frames, atLeast(1.8))
	row("One core, with the residual, a frame", duration(withResidual/frames), "without "+duration(full/frames), (withResidual-full)/frames*1e3, " ms more", atMost(2))
	for i, part := range []struct {
		name  string
		share float64
	}{{"A 256×256 region", 256 * 256 / (1920 * 1080.0)}, {"10 frames from the middle", 10 / frames}} {
		took, share := t[4+i].seconds-start, (full-start)*part.share
		row(part.name+", less start-up", duration(took), "its share "+duration(share), took/share, "×", atMost(2))
	}
	row("Start to exit, 5 frames of 64×64", "", "", t[6].seconds*1e3, " ms", atMost(20))
	row(fmt.Sprintf("Peak memory with the residual, %.0f frames", frames), "", "", t[7].mib, " MiB", atMost(64))
	row(fmt.Sprintf("The same, %.0f frames", 10*frames), "", "", t[8].mib, " MiB", atMost(64))
}

func (b *bench) engineCosts() {
	allocations := slices.Max(b.metrics("./rm", "BenchmarkEmptyTask", "allocs/op"))
	cost := slices.Min(b.metrics("./rm", "BenchmarkEmptyTask", "ns/op"))
	row("Engine cost of an empty task", fmt.Sprintf("%.0f allocations", allocations), "", cost/1e3, " µs", atMost(1))
}
