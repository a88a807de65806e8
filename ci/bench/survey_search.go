package main

import (
	"fmt"
	"slices"
)

func init() {
	catalogue["alpha"] = video(20, "scale=1280:720,format=yuva444p")
	catalogue["16-bit"] = video(10, "format=yuv420p16le")
	catalogue["even"] = video(40, "scale=1280:720") // x264 takes this in place of the odd size
	catalogue["few-frames"] = video(5, "null")
	for _, in := range slices.Concat(videos, []string{"alpha"}) {
		for name, extension := range map[string]string{"residual": ".y4m", "vectors": ".npy"} {
			catalogue[name+"-"+in] = func(b *bench) string {
				clip := b.file(in)
				return b.input(name+"-"+clip+extension, "accelnode run predict "+clip+" -o "+name+"=$OUT")
			}
		}
	}
	survey("search", searchCells)
}

// x264Search is the time that x264 spends searching blocks of 16 exhaustively.
func x264Search(search int, input string) peer {
	options := fmt.Sprintf("--merange %d %s", search, input)
	return peer{name: "x264's search", command: x264("esa", options), less: x264("dia", options)}
}

func searchCells(b *bench) (cells []cell) {
	add := func(name, in, words string, peers ...peer) {
		cells = append(cells, cell{job: name, input: in, ours: job(words), peers: peers})
	}
	for _, in := range videos {
		against := x264Search(16, "{in}")
		switch in {
		case "64x64", "still":
			// Its search is too brief to tell from a difference, and on a still it does none.
			against = peer{name: "x264's encode", command: against.command}
		case "odd":
			against = x264Search(16, "{even}")
		case "4:4:4":
			against = x264Search(16, "--output-csp i444 {in}")
		case "10-bit":
			against = x264Search(16, "--output-depth 10 {in}")
		}
		add("predict", in, "predict {in} -o mv.npy", against)
		add("reconstruct", in, fmt.Sprintf("reconstruct {residual-%s} {vectors-%[1]s} -o back.y4m", in))
		if output := map[string]string{"tiny-frames": "residual", "odd": "flow", "4:4:4": "prediction"}[in]; output != "" {
			add("predict, "+output, in, "predict {in} -o "+output+"=/dev/null", against)
		}
	}
	add("reconstruct", "alpha", "reconstruct {residual-alpha} {vectors-alpha} -o back.y4m")
	add("predict", "16-bit", "predict {in} -o mv.npy", x264Search(16, "--output-depth 10 {in}"))
	add("predict --search 0", "portrait", "predict {in} -o mv.npy --search 0")
	for _, search := range []int{4, 64} {
		add(fmt.Sprint("predict --search ", search), "odd", fmt.Sprint("predict {in} -o mv.npy --search ", search), x264Search(search, "{even}"))
	}
	add("predict --search 128", "few-frames", "predict {in} -o mv.npy --search 128", x264Search(128, "{in}"))

	// No peer searches other sizes at any speed, so they are held to the hardware's limit.
	differences := 19 * 1920 * 1080 * 33 * 33 / 1e9
	floor := peer{name: "`vpsadbw` on every candidate", command: fmt.Sprintf("echo seconds: %f >&2", differences/b.searchPeak())}
	for _, block := range []int{4, 8, 32, 64} {
		add(fmt.Sprint("predict --block ", block), "portrait", fmt.Sprint("predict {in} -o mv.npy --block ", block), floor)
	}
	return cells
}
