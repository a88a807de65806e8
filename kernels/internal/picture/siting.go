package picture

import "github.com/accelnode/accelnode/host/task"

// Sitings are the places of a subsampled sample among the pixels that it covers.
var Sitings = []task.Value{task.Text("center"), task.Text("left"), task.Text("topleft")}

// Sited returns how many pixels a sample lies past the first that it covers along dimension d.
func Sited(siting string, d, covers int) float64 {
	if siting == "topleft" || siting == "left" && d == 0 {
		return 0
	}
	return float64(covers-1) / 2
}
