package rm

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// pickDevices lists the candidates for a job, as Config.On asks.
func (m *Manager) pickDevices(ctx context.Context, work *educe.Job, g *graph.Graph, explain bool) error {
	on := m.config.On
	if len(on) == 1 && strings.EqualFold(on[0], "auto") {
		on = nil
	}
	devices := append([]drivers.Device{cpu.Device(m.config.Threads)}, m.config.Devices...)
	for _, d := range devices {
		named := slices.ContainsFunc(on, func(word string) bool { return Matches(d.Info(), word) })
		work.Devices = append(work.Devices, place.Candidate{Device: d, Named: named})
	}
	for _, word := range on {
		if !slices.ContainsFunc(devices, func(d drivers.Device) bool { return Matches(d.Info(), word) }) {
			return plan.UsageError(fmt.Sprintf("there is no device %q here", word))
		}
	}
	return nil
}

// Matches reports whether a word of Config.On picks a device.
func Matches(info drivers.Info, word string) bool {
	word = strings.ToLower(word)
	return word == info.Name || word == string(info.Kind) || word == "gpu" && info.GPU
}
