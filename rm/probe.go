package rm

import (
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/rm/educe"
	"github.com/accelnode/accelnode/rm/monitor"
)

// watch starts the probe, if the job asks for it. stop returns its reading, or nil.
func (job Job) watch(work educe.Job) (stop func() *probe.Reading) {
	if !job.Probe {
		return func() *probe.Reading { return nil }
	}
	var names []string
	for _, d := range work.Devices {
		names = append(names, d.Info().Name)
	}
	return monitor.Watch(names, work.Trace)
}
