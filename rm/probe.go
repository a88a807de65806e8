package rm

import (
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/rm/monitor"
)

// watch starts the probe, if the job asks for it. stop returns its reading, or nil.
func (m *Manager) watch(job Job, trace *monitor.Trace) (stop func() *probe.Reading) {
	if !job.Probe {
		return func() *probe.Reading { return nil }
	}
	boards, _ := buses.Named(m.config.Boards) // planning reports a bad name
	var names []string
	for _, bus := range boards {
		names = append(names, bus.Describe().Name)
	}
	return monitor.Watch(names, trace)
}
