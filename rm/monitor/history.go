package monitor

import (
	"math"
	"slices"
	"sync"
	"time"
)

// A History keeps HistoryLength samples, which are to be taken SampleEvery apart.
const (
	HistoryLength = 300
	SampleEvery   = time.Second
)

// A Series is the samples of one device, oldest first.
type Series struct {
	Load   []int `json:"load"`   // percent of its lanes
	Memory []int `json:"memory"` // bytes held
	// In and Out are the bytes a second that went to it and came from it.
	In  []int `json:"in"`
	Out []int `json:"out"`
}

// A History follows the use of a machine's devices. The zero value is ready, and is
// safe for concurrent use.
type History struct {
	mu      sync.Mutex
	sampled time.Time
	last    map[string]Use
	series  map[string]Series
}

// Sample adds what has happened since the last sample.
func (h *History) Sample(devices []DeviceUsage, now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last == nil {
		h.last, h.series, h.sampled = map[string]Use{}, map[string]Series{}, now.Add(-SampleEvery)
	}
	seconds := max(now.Sub(h.sampled), SampleEvery/2).Seconds()
	add := func(to *[]int, value float64) {
		*to = append((*to)[max(len(*to)+1-HistoryLength, 0):], int(math.Round(value)))
	}
	for _, d := range devices {
		s, last := h.series[d.Name], h.last[d.Name]
		add(&s.Load, 100*min((d.BusySeconds-last.BusySeconds)/seconds/float64(max(d.Lanes, 1)), 1))
		add(&s.Memory, float64(d.HeldBytes))
		add(&s.In, float64(d.UploadedBytes-last.UploadedBytes)/seconds)
		add(&s.Out, float64(d.DownloadedBytes-last.DownloadedBytes)/seconds)
		h.series[d.Name], h.last[d.Name] = s, d.Use
	}
	h.sampled = now
}

// Series returns a copy of the samples of a device. One that no job has used has none.
func (h *History) Series(device string) Series {
	h.mu.Lock()
	defer h.mu.Unlock()
	s := h.series[device]
	return Series{slices.Clone(s.Load), slices.Clone(s.Memory), slices.Clone(s.In), slices.Clone(s.Out)}
}
