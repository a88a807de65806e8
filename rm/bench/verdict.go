package bench

import (
	"fmt"
	"slices"
	"strings"
)

// compare works out the speed-ups, and where each device starts to win.
func (k *Kernel) compare() {
	var baselines []string
	for size := range maxSizes {
		var best *Result
		for _, res := range k.Results {
			if res.onCPU() && size < len(res.Points) && (best == nil || res.Points[size].EndToEnd.Median < best.Points[size].EndToEnd.Median) {
				best = res
			}
		}
		if best == nil {
			break
		}
		if !slices.Contains(baselines, best.Name()) {
			baselines = append(baselines, best.Name())
		}
		for _, res := range k.Results {
			if size >= len(res.Points) {
				continue
			}
			p := &res.Points[size]
			p.SpeedUp, p.Baseline = best.Points[size].EndToEnd.Median/p.EndToEnd.Median, best.Name()
			if p.SpeedUp <= 1 {
				res.WinsFrom = ""
			} else if res.WinsFrom == "" {
				res.WinsFrom = p.Size
			}
		}
	}
	k.Baseline = strings.Join(baselines, " or ")
}

// lastCompared returns the largest point that has a speed-up, for a device
// other than the CPU.
func (res *Result) lastCompared() (Point, bool) {
	for _, p := range slices.Backward(res.Points) {
		if p.SpeedUp > 0 && !res.onCPU() {
			return p, true
		}
	}
	return Point{}, false
}

// Remarks says, a line each, what the times of a kernel do not show.
func (k *Kernel) Remarks() (lines []string) {
	for _, res := range k.Results {
		var says []string
		if res.Why != "" {
			says = append(says, fmt.Sprintf("[%s] %s", res.Status, strings.Join(strings.Fields(res.Why), " ")))
		}
		if p, ok := res.lastCompared(); res.WinsFrom != "" {
			says = append(says, "wins from "+res.WinsFrom)
		} else if ok {
			says = append(says, "does not win at "+p.Size)
		}
		if res.Capped {
			says = append(says, "stopped at "+res.Points[len(res.Points)-1].Size+", as the next size would pass --time or its memory")
		}
		if says != nil {
			lines = append(lines, res.Name()+" "+strings.Join(says, "; "))
		}
		if res.Projection != nil {
			for _, line := range res.Projection.lines() {
				lines = append(lines, res.Name()+", "+line)
			}
		}
	}
	return lines
}

// verdict says in one line whether the variants are right, and whether a device wins.
func (r *Report) verdict() string {
	names := map[Status][]string{}
	for _, results := range r.byVariant() {
		for _, s := range []Status{Wrong, Failed, Unchecked, Right} {
			if slices.ContainsFunc(results, func(res *Result) bool { return res.Status == s }) {
				names[s] = append(names[s], fmt.Sprintf("%s (%s)", results[0].task.Name, results[0].Name()))
				break
			}
		}
	}
	var parts []string
	for _, s := range []Status{Wrong, Failed, Unchecked} {
		if names[s] != nil {
			parts = append(parts, fmt.Sprintf("%s: %s", s, strings.Join(names[s], ", ")))
		}
	}
	if n := len(names[Right]); n > 0 {
		parts = append(parts, fmt.Sprintf("%s right over %s", plural(n, "variant"), plural(len(r.Kernels), "call")))
	} else if parts == nil {
		parts = append(parts, "no variant to compare with a reference")
	}
	for _, speed := range []string{r.speedVerdict(), r.projectedVerdict()} {
		if speed != "" {
			parts = append(parts, speed)
		}
	}
	return strings.Join(parts, "; ")
}

func (r *Report) speedVerdict() string {
	var best Point
	var text string
	for _, k := range r.Kernels {
		for _, res := range k.Results {
			p, ok := res.lastCompared()
			if !ok || p.SpeedUp <= best.SpeedUp {
				continue
			}
			best, text = p, fmt.Sprintf("%s on %s at %s the speed of %s, end to end at %s", k.Task, res.Device, ratio(p.SpeedUp), p.Baseline, p.Size)
			if res.WinsFrom != "" {
				text = fmt.Sprintf("the best gain is %s, and it wins from %s", text, res.WinsFrom)
			} else {
				text = "no device beats the CPU, and the nearest is " + text
			}
		}
	}
	return text
}
