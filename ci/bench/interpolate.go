package main

import (
	"fmt"
	"strconv"
)

func init() {
	suites["interpolate"] = func(b *bench) {
		b.restoreDroppedFrames()
		b.motionCosts()
	}
}

// restoreDroppedFrames drops every other frame, and scores the luma of those that come back.
func (b *bench) restoreDroppedFrames() {
	clean := b.clean()
	halved := b.filtered("halved", `-vf "select=not(mod(n\,2)),setpts=N/15/TB" -r 15`)
	t := b.race(
		oneCore+"accelnode run interpolate "+halved+" -o ours.y4m --fps 30 --on cpu --threads 1",
		oneCore+"ffmpeg -y -v error -threads 1 -i "+halved+" -vf minterpolate=fps=30:mi_mode=mci -strict -1 theirs.y4m",
		"accelnode run interpolate "+halved+" -o both.y4m --fps 30 --on cpu --threads 2")
	// minterpolate stops a few frames short, so both are scored on the frames that it gives.
	made := b.frames("theirs.y4m")
	psnr := func(file string) float64 {
		odd := fmt.Sprintf(`select=mod(n\,2)*lt(n\,%.0f),settb=1,setpts=N`, made)
		script := fmt.Sprintf(`ffmpeg -i %s -i %s -lavfi '[0]%s[a];[1]%[3]s[b];[a][b]psnr' -f null - 2>&1 | sed -n 's/.*PSNR y:\([0-9.]*\).*/\1/p'`, file, clean, odd)
		return must(strconv.ParseFloat(b.output(script), 64))
	}
	ours, theirs := psnr("ours.y4m"), psnr("theirs.y4m")
	row("PSNR of restored frames", fmt.Sprintf("%.2f dB", ours), fmt.Sprintf("`minterpolate` %.2f dB", theirs), ours/theirs, "×", atLeast(1))
	frames := b.frames("ours.y4m")
	versus("One core, an output frame at twice the rate", t[0].seconds/frames, "`minterpolate`", t[1].seconds/made, atLeast(10))
	versus("The same, two threads", t[2].seconds/frames, "one", t[0].seconds/frames, target{})
}

func (b *bench) motionCosts() {
	clean := b.clean()
	t := b.race(
		oneCore+"accelnode run motion "+clean+" -o mv.npy -o cuts=cuts.txt --on cpu --threads 1",
		"accelnode run interpolate "+clean+" -o /dev/null --fps 60 --on cpu")
	row("`motion`, one core, vectors and cuts of a frame", "", "", 1e3*t[0].seconds/b.frames(clean), " ms", target{})
	row("Peak memory of `interpolate --fps 60`", "", "", t[1].mib, " MiB", atMost(256))
}
