package monitor

import (
	"fmt"
	"time"

	"github.com/accelnode/accelnode/drivers/probe"
)

const (
	probeTrack  = "Linux"
	probePeriod = 100 * time.Millisecond
)

// Watch has the kernel time a job on the named devices, until stop is called. A
// trace, if there is one, gets curves as the job runs and histograms at its end.
// Setting up takes milliseconds, and goes on until started is closed.
func Watch(devices []string, t *Trace) (started <-chan struct{}, stop func() *probe.Reading) {
	attached, quit, result := make(chan struct{}), make(chan struct{}), make(chan *probe.Reading)
	var p *probe.Probe
	go func() {
		p = probe.Start(probe.SubjectsFor(devices)...)
		close(attached)
		var ticks <-chan time.Time
		if t != nil {
			ticker := time.NewTicker(probePeriod)
			defer ticker.Stop()
			ticks = ticker.C
		}
		for last, ended := new(probe.Reading), false; ; {
			select {
			case <-ticks:
			case <-quit:
				ended = true
			}
			now := p.Read()
			if t != nil {
				t.reading(last, now, ended)
			}
			if last = now; ended {
				result <- now
				return
			}
		}
	}()
	return attached, func() *probe.Reading {
		close(quit)
		last := <-result
		p.Close()
		return last
	}
}

// reading records what happened between two readings, and in the end the whole.
func (t *Trace) reading(last, now *probe.Reading, ended bool) {
	for _, h := range now.Histograms {
		before := last.Histogram(h.Name)
		count := float64(h.Count - before.Count)
		t.numbers(probeTrack, h.Name, "C", map[string]float64{"count": count, "mean_us": (h.Seconds - before.Seconds) * 1e6 / max(count, 1)})
		if ended {
			buckets := map[string]float64{}
			for i, b := range h.Buckets {
				buckets[fmt.Sprintf("%02d under %v", i, probe.Duration(b.Under))] = float64(b.Count) // numbered, since viewers sort them
			}
			t.numbers(probeTrack, h.Name+" histogram", "i", buckets)
		}
	}
}
