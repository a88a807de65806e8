package monitor

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A Limit is what a job spent most of its time waiting for.
type Limit struct {
	Cause  Cause  `json:"cause"`
	Name   string `json:"name,omitempty"`
	Device string `json:"device,omitempty"`
	Node   string `json:"node,omitempty"`
	// Busy is the part of the job's time for which that was busy, from 0 to 1.
	Busy float64 `json:"busy"`
	// Text is one line that says all this, and what would help.
	Text string `json:"text"`
}

const (
	// Nothing counts as saturated below this part of the time.
	saturated = 0.5
	// A job of fewer seconds than this is mostly its own start.
	brief = 0.05
)

// Limit finds the lanes that were busy for longest, and the load that took most of
// them. It returns nil if nothing was measured.
func (r *Report) Limit() *Limit {
	var worst Load
	var most float64
	for _, l := range r.Loads {
		total := r.sum(l.sharesLanes)
		if total > most || total == most && l.seconds() > worst.seconds() {
			worst, most = l, total
		}
	}
	if most == 0 || r.Seconds <= 0 {
		return nil
	}
	l := &Limit{Cause: worst.Cause, Name: worst.Name, Device: worst.Device, Node: worst.Node, Busy: min(most/r.Seconds, 1)}
	what, advice := r.describe(worst, l.Busy, worst.seconds()/most), r.advise(worst, l.Busy)
	if t := r.Realtime; t != nil && t.Late == 0 {
		*l = Limit{Cause: Source, Busy: 1}
		what, advice = fmt.Sprintf("it kept time at %.5g a second, and %s", t.Rate, what), "without --realtime it runs as fast as it can"
	}
	cause := "the " + string(l.Cause)
	if l.Cause == Kernel {
		cause = "a kernel"
	}
	l.Text = strings.Map(printable, fmt.Sprintf("limited by %s: %s; %s", cause, what, advice))
	return l
}

// printable keeps the names of slots from breaking the line.
func printable(r rune) rune {
	if !unicode.IsPrint(r) {
		return unicode.ReplacementChar
	}
	return r
}

func (r *Report) sum(counts func(Load) bool) (seconds float64) {
	for _, l := range r.Loads {
		if counts(l) {
			seconds += l.seconds()
		}
	}
	return seconds
}

// describe says how busy a load's lanes were, and its part of that.
func (r *Report) describe(l Load, busy, part float64) string {
	device, share := l.Device, fmt.Sprintf("%.0f%% of the time", 100*busy)
	if l.Node != "" {
		device += " of node " + l.Node
	}
	switch {
	case l.Cause == Source:
		return fmt.Sprintf("reading %s took %s", l.Name, share)
	case l.Cause == Sink:
		return fmt.Sprintf("writing %s took %s", l.Name, share)
	case l.Cause == Bus:
		return fmt.Sprintf("transfers to and from %s took %s", device, share)
	case l.Cause == Network && l.Name != "":
		return fmt.Sprintf("moving %s between the client and the node took %s", l.Name, share)
	case l.Cause == Network:
		return fmt.Sprintf("moving data to and from node %s took %s", l.Node, share)
	case part > 0.995:
		return fmt.Sprintf("%s kept %s busy %s", l.Name, device, share)
	}
	return fmt.Sprintf("%s was busy %s, and %s took %.0f%% of that", device, share, l.Name, 100*part)
}

// advise says what would make the job faster.
func (r *Report) advise(l Load, busy float64) string {
	var others, start float64
	for _, d := range r.Devices {
		if d.Name == l.Device {
			start = d.StartSeconds
		}
	}
	for _, m := range r.Loads { // two runs of this job on one device take each other for others
		others = max(others, min(m.OthersSeconds, r.Seconds-r.sum(m.sharesLanes))/r.Seconds)
	}
	switch {
	case busy >= saturated && (l.Cause != Kernel || others < busy/2):
		return r.remedy(l)
	case others >= busy/2 && others+busy >= saturated:
		return fmt.Sprintf("other jobs had %.0f%% of the device's time, so a quieter node or a greater weight would help", 100*others)
	case start > r.Seconds/3:
		return fmt.Sprintf("starting %s took %.2g s, so a longer job or --on cpu would do better", l.Device, start)
	case r.SpilledBytes > 0:
		return "the job also waited for spills to disk, so more --memory would help"
	case r.Seconds < brief:
		return "the job was too short to keep anything busy, so a longer one would tell more"
	case slices.ContainsFunc(r.Loads, func(l Load) bool { return l.Loop }):
		return "each step of a feedback loop waits for the last, so a faster core would help, and more threads would not"
	}
	return "the rest was waiting, so fewer other programs on the machine, or more --memory, may help"
}

// remedy says what relieves a load that keeps its lanes busy.
func (r *Report) remedy(l Load) string {
	switch {
	case l.Cause == Source:
		return "a faster disk or producer, or an input that needs no decoding, would help"
	case l.Cause == Sink:
		return "a faster disk or consumer, or an output that needs no encoding, would help"
	case l.Cause == Bus:
		return "a faster link, more --device-memory, or --on cpu would help"
	case l.Cause == Network && l.Name != "":
		return "keeping it in the node's store, or running where it is with --node none, would help"
	case l.Cause == Network:
		return "a faster link, or keeping the input in the rack's store, would help"
	case l.Name == Checks:
		return "--verify sample, or passing a pack's variant with accelnode bench, would help"
	case slices.ContainsFunc(r.Loads, func(m Load) bool { return m.Cause == Kernel && m.Node != l.Node }):
		return "more nodes, or cheaper options for that kernel, would help"
	case l.Device == "cpu":
		return "more cores, a GPU, or cheaper options for that kernel would help"
	}
	return "a faster device, --on auto, or cheaper options for that kernel would help"
}
