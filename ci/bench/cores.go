package main

import (
	"encoding/json"
	"fmt"

	"github.com/accelnode/accelnode/rm/monitor"
)

func init() {
	suites["cores"] = func(b *bench) {
		const cols, rows, elements, clock = 120, 68, 66, 60e6
		run := "accelnode run predict " + b.clean() + " -o mv.npy --frames 1:2 --on "
		var report monitor.Report
		check(json.Unmarshal([]byte(b.output(run+"sim --report board.json && cat board.json")), &report))
		board := report.Devices[1].Board
		cycles, differences := float64(board.Cycles), float64(cols*rows*33*33*256)
		counted := fmt.Sprintf("%d cycles a 1080p frame, simulated", board.Cycles)
		row("Search core, absolute differences a clock", counted, "", differences/cycles, "", atLeast(48))
		row("Its processing elements busy, with the FIFO link", fmt.Sprintf("%d of them", board.Busy), "", 100*differences/elements/cycles, "%", atLeast(90))
		const once = rows * ((16*cols+32)*48 + 16*cols*16)
		row("Bytes to the board, with framing", fmt.Sprint(board.BytesIn), fmt.Sprintf("blocks, and windows once a row %d", once), float64(board.BytesIn)/once, "×", target{})
		onCPU := b.race(oneCore + predict(1, b.clean(), ""))[0].seconds / b.frames(b.clean())
		versus("A frame on one CPU core", onCPU, "the HX8K, projected,", cycles/clock, target{})
	}
}
