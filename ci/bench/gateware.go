package main

import (
	"fmt"
	"slices"

	"github.com/accelnode/accelnode/drivers/fpga/image"
)

// The clock rates are nextpnr's, from the manifests: no board was measured.
func init() {
	suites["gateware"] = func(b *bench) {
		for _, im := range must(image.AllShipped()) {
			use := fmt.Sprintf("%d logic cells, %d block RAMs", im.Built.Resources[image.LogicCells].Used, im.Built.Resources[image.BlockRAMs].Used)
			row("HX8K, "+im.Name()+": highest clock after routing", use, "", im.Built.MaxMHz[image.ShellClock], " MHz", atLeast(60))
		}
		speed := slices.Max(b.metrics("./drivers/fpga/sim", "BenchmarkSearch", "Mcycles/s"))
		row("Simulation of the whole board, searching noise", "", "", speed, " M cycles/s", atLeast(2))
	}
}
