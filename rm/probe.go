package rm

import (
	"slices"

	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/host/task"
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
	started, stop := monitor.Watch(names, trace)
	// The probe sees only the boards and workers that start after it. A job with none
	// at its outset need not wait.
	if len(names) > 0 || uses(job.Graph, task.Native) || !m.auto() && !slices.Equal(m.config.On, []string{"cpu"}) {
		<-started
	}
	return stop
}
