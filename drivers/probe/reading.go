package probe

import (
	"fmt"
	"math"
	"slices"
	"time"
)

// A kind is one histogram.
type kind uint32

const (
	runQueue kind = iota
	usbOut
	usbIn
	usbControl
	interrupt
)

var kindNames = [...]string{"run_queue", "usb_out", "usb_in", "usb_control", "interrupt"}

const buckets = 64

// A tally is a histogram as the kernel keeps it for each core. Bucket i counts
// times from 2^i nanoseconds to twice that.
type tally struct {
	Nanoseconds uint64
	Buckets     [buckets]uint64
}

// A Reading is what a probe has counted since it started.
type Reading struct {
	Histograms []Histogram `json:"histograms,omitempty"`
	// Missing says what was not measured, and why.
	Missing []string `json:"missing,omitempty"`
}

// A Histogram is the times of one type of event.
type Histogram struct {
	// Name is run_queue, usb_out, usb_in, usb_control or interrupt.
	Name    string   `json:"name"`
	Count   uint64   `json:"count"`
	Seconds float64  `json:"seconds"`           // in all
	Buckets []Bucket `json:"buckets,omitempty"` // those that are not empty, shortest first
}

// A Bucket counts the events that took under a time, but at least half of it.
type Bucket struct {
	Under float64 `json:"under_seconds"`
	Count uint64  `json:"count"`
}

// Read returns the counts so far.
func (p *Probe) Read() *Reading {
	r := new(Reading)
	for _, err := range p.missing {
		r.Missing = append(r.Missing, err.Error())
	}
	for _, k := range p.kinds {
		var cores []tally
		if err := p.counts.Lookup(k, &cores); err != nil {
			r.Missing = append(r.Missing, fmt.Sprintf("read %s: %v", kindNames[k], err))
			continue
		}
		r.Histograms = append(r.Histograms, histogram(kindNames[k], cores))
	}
	return r
}

func histogram(name string, cores []tally) Histogram {
	h := Histogram{Name: name}
	for _, t := range cores {
		h.Seconds += float64(t.Nanoseconds) / 1e9
	}
	for i := range buckets {
		b := Bucket{Under: math.Ldexp(1, i+1) / 1e9}
		for _, t := range cores {
			b.Count += t.Buckets[i]
		}
		if b.Count > 0 {
			h.Count, h.Buckets = h.Count+b.Count, append(h.Buckets, b)
		}
	}
	return h
}

// Histogram returns the one of that name, which is empty if it was not measured.
func (r *Reading) Histogram(name string) Histogram {
	if i := slices.IndexFunc(r.Histograms, func(h Histogram) bool { return h.Name == name }); i >= 0 {
		return r.Histograms[i]
	}
	return Histogram{Name: name}
}

// Under returns a time that the given share of the events stayed under.
func (h Histogram) Under(share float64) float64 {
	var seen uint64
	for _, b := range h.Buckets {
		if seen += b.Count; float64(seen) >= share*float64(h.Count) {
			return b.Under
		}
	}
	return 0
}

// String gives a summary, such as "usb_out: 40 in 9.5ms; half under 262µs, 99% under 1.05ms".
func (h Histogram) String() string {
	if h.Count == 0 {
		return h.Name + ": none"
	}
	return fmt.Sprintf("%s: %d in %v; half under %v, 99%% under %v", h.Name, h.Count, Duration(h.Seconds), Duration(h.Under(0.5)), Duration(h.Under(0.99)))
}

// Duration rounds a time to three digits.
func Duration(seconds float64) time.Duration {
	d, unit := time.Duration(seconds*1e9), time.Duration(1)
	for d/unit >= 1000 {
		unit *= 10
	}
	return d.Round(unit)
}
