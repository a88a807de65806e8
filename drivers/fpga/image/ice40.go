package image

import (
	"fmt"
	"strings"

	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

var ice40Parts = []string{"hx1k", "hx4k", "hx8k", "lp1k", "lp4k", "lp8k", "up3k", "up5k", "u4k"}

// fifoMHz is the clock of an FT232H.
const fifoMHz = 60

// addICE40 adds the constraints, and the options of Yosys and nextpnr.
func addICE40(p tool.Files, b *Board, link Link) {
	pins := fmt.Appendf(nil, "%s\nset_frequency clk %g\n", b.pins, b.ClockMHz)
	if link == FIFO {
		pins = fmt.Appendf(pins, "set_frequency link_clk %d\n", fifoMHz)
	}
	p["pins.pcf"] = pins
	p["synth.ys"] = fmt.Appendf(nil, "read_verilog %s %s\nsynth_ice40 -top ice40_%s_top -json design.json\n",
		configFile, strings.Join(p.Verilog(), " "), link)
	p["nextpnr.args"] = fmt.Appendf(nil, "--%s --package %s --freq %g --json design.json --pcf pins.pcf --asc design.asc --report report.json\n",
		b.Part, b.Package, b.ClockMHz)
}
