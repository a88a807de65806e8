package image

import (
	"fmt"

	"github.com/accelnode/accelnode/drivers/fpga/tool"
)

// addVivado adds the constraints, and the script that users give to Vivado.
func addVivado(p tool.Files, b *Board) {
	p["pins.xdc"] = b.pins
	p["build.tcl"] = fmt.Appendf(nil, `# Run: vivado -mode batch -source build.tcl
cd [file dirname [file normalize [info script]]]
set part %s%s
set channels %d
set clock_mhz %g
source top/xdma.tcl
`, b.Part, b.Package, b.Links[AXIS].Channels, b.ClockMHz)
}
