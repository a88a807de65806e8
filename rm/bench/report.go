package bench

import (
	"fmt"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/drivers/cpu"
	"github.com/accelnode/accelnode/drivers/native"
	"github.com/accelnode/accelnode/drivers/probe"
	"github.com/accelnode/accelnode/host/task"
)

// A Status is the outcome of checking a variant.
type Status string

// The outcomes.
const (
	Reference Status = "reference" // it defines the result
	Right     Status = "right"
	Unchecked Status = "unchecked" // it stays in bounds, but there is no reference
	Wrong     Status = "wrong"
	Failed    Status = "failed"   // it did not compile, crashed or hung
	Declined  Status = "declined" // it does not take the call
)

// A Report is all that Run found.
type Report struct {
	Threads int       `json:"threads"`
	Kernels []*Kernel `json:"kernels"`
	// Notes say how the times were taken.
	Notes   []string `json:"notes,omitempty"`
	Verdict string   `json:"verdict"`
	// Probe is what Linux measured while the times were taken.
	Probe *probe.Reading `json:"probe,omitempty"`
}

// A Kernel is one call, on every variant and device.
type Kernel struct {
	Task   string   `json:"task"`
	Call   string   `json:"call"`
	Inputs []string `json:"inputs"` // their types
	Data   string   `json:"data"`   // where their values come from
	// Baseline names the CPU variants that were the fastest at some size.
	Baseline string    `json:"baseline,omitempty"`
	Results  []*Result `json:"results"`

	from      Case
	reference *conform.Subject // for a task with no Go reference
}

// A Result is one variant on one device.
type Result struct {
	Variant string  `json:"variant"`
	Device  string  `json:"device"`
	Status  Status  `json:"status"`
	Why     string  `json:"why,omitempty"`
	Points  []Point `json:"points,omitempty"` // smallest first
	// Capped is set if larger sizes were left out for lack of time or memory.
	Capped bool `json:"capped,omitempty"`
	// WinsFrom is the size from which a device other than the CPU beats the
	// baseline at every size measured.
	WinsFrom string `json:"wins_from,omitempty"`
	// Projection stands in for the points of a simulated board.
	Projection *Projection `json:"projection,omitempty"`

	task    *task.Task
	subject conform.Subject
}

// A Point is the times at one size, in seconds.
type Point struct {
	Size         string `json:"size"` // in samples of the largest stream
	Applications int    `json:"applications"`
	Bytes        int    `json:"bytes"` // of inputs and outputs
	Kernel       Series `json:"kernel"`
	EndToEnd     Series `json:"end_to_end"`
	// Upload and Download are in bytes a second, each measured alone.
	Upload   float64 `json:"upload_rate,omitempty"`
	Download float64 `json:"download_rate,omitempty"`
	// SpeedUp is the baseline's end-to-end time over this one. It is 0 at a size
	// that no CPU variant reached.
	SpeedUp  float64 `json:"speed_up,omitempty"`
	Baseline string  `json:"baseline,omitempty"`
}

// A Series is repeated measurements of one time.
type Series struct {
	Median float64 `json:"median"`
	// Spread is half the range between the quartiles, as a fraction of the median.
	Spread  float64   `json:"spread"`
	Samples []float64 `json:"samples"`
}

func newSeries(samples []float64) Series {
	sorted, last := slices.Sorted(slices.Values(samples)), len(samples)-1
	median := (sorted[last/2] + sorted[(last+1)/2]) / 2
	return Series{median, (sorted[last-last/4] - sorted[last/4]) / 2 / median, samples}
}

// Name gives the variant and its device.
func (res *Result) Name() string { return res.Variant + " on " + res.Device }

// Bad reports whether the variant is wrong or failed.
func (res *Result) Bad() bool { return res.Status == Wrong || res.Status == Failed }

func (res *Result) usable() bool { return !res.Bad() && res.Status != Declined }

func (res *Result) onCPU() bool {
	return res.subject.Variant.Kind == task.CPU || res.subject.Variant.Kind == task.Native
}

// Title gives the call and its inputs.
func (k *Kernel) Title() string {
	return strings.TrimSuffix(k.Call+" over "+strings.Join(k.Inputs, ", "), " over ")
}

// Bad returns how many variants are wrong or failed on some device.
func (r *Report) Bad() (n int) {
	for _, results := range r.byVariant() {
		if slices.ContainsFunc(results, (*Result).Bad) {
			n++
		}
	}
	return n
}

// newReport lists the variants of each case on each device, the reference first.
func newReport(cases []Case, o Options) *Report {
	r := &Report{Threads: o.Threads}
	hosts := []drivers.Device{cpu.Device(o.Threads), native.New(o.Threads)}
	devices := o.Devices
	if !o.CheckOnly {
		devices = slices.Concat(hosts, slices.DeleteFunc(slices.Clone(devices), func(d drivers.Device) bool {
			return d.Info().Kind == task.CPU || d.Info().Kind == task.Native
		}))
		r.Notes = []string{
			"Kernel is the device's own time. End to end adds uploads and downloads, overlapped on its lanes as in a run.",
			"Times are medians, and the spread is half the range between quartiles.",
			fmt.Sprintf("Speed-up is end to end, over the fastest CPU variant on %s. Each size gets about %v.", plural(o.Threads, "thread"), o.Time),
		}
	}
	for _, from := range cases {
		c := from.Call
		k := &Kernel{Task: c.Task.Name, Call: c.Brief(), Data: from.Data, Results: []*Result{}, from: from}
		for _, t := range c.In {
			k.Inputs = append(k.Inputs, t.String())
		}
		variants, reference := c.Task.All(), 0
		if c.Task.Reference == nil {
			if reference = slices.IndexFunc(variants, func(v task.Variant) bool { return v.Kind == task.Native }); reference >= 0 {
				k.reference = &conform.Subject{Device: withLimit(hosts[1], o.HangLimit), Variant: variants[reference]}
			}
		}
		for _, d := range devices {
			for i, v := range variants {
				if v.Kind == d.Info().Kind {
					k.add(conform.Subject{Device: withLimit(d, o.HangLimit), Variant: v}, i == reference)
				}
			}
		}
		r.Kernels = append(r.Kernels, k)
	}
	return r
}

func (k *Kernel) add(s conform.Subject, isReference bool) {
	res := &Result{Variant: s.Variant.Name, Device: s.Device.Info().Name, Status: Right, task: k.from.Call.Task, subject: s}
	kernel, err := s.Variant.Prepare(k.from.Call)
	if b := s.Device.Info().Board; b != nil && err == nil {
		err = b.Check(kernel.Program.Core)
	} else if err == nil {
		err = s.Device.Info().Refuses(k.from.Call, s.Variant, kernel)
	}
	if err != nil {
		res.Status, res.Why = Declined, err.Error()
	} else if isReference {
		res.Status = Reference
	}
	k.Results = append(k.Results, res)
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
