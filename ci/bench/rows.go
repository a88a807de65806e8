package main

import (
	"fmt"
	"strings"
)

// rows holds the lines of the suite's table so far.
var rows []string

// A target is a bound on a result. The zero value is no target.
type target struct {
	bound float64
	upper bool
}

func atLeast(x float64) target { return target{x, false} }
func atMost(x float64) target  { return target{x, true} }

// row reports one measure. unit follows the result and the target.
func row(measure, ours, against string, result float64, unit string, t target) {
	goal, met := "", ""
	if t.bound != 0 {
		goal, met = fmt.Sprintf("≥ %g%s", t.bound, unit), "**no**"
		if t.upper {
			goal = fmt.Sprintf("≤ %g%s", t.bound, unit)
		}
		if t.upper && result <= t.bound || !t.upper && result >= t.bound {
			met = "yes"
		}
	}
	rows = append(rows, tableLine(measure, ours, against, number(result)+unit, goal, met))
	fmt.Print(rows[len(rows)-1])
}

// versus reports how many times faster accelnode is than a peer. Times are in seconds.
func versus(measure string, ours float64, peer string, theirs float64, t target) {
	row(measure, duration(ours), peer+" "+duration(theirs), theirs/ours, "×", t)
}

func duration(seconds float64) string {
	switch {
	case seconds >= 1:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds >= 1e-3:
		return fmt.Sprintf("%.3g ms", seconds*1e3)
	default:
		return fmt.Sprintf("%.3g µs", seconds*1e6)
	}
}

// number gives three significant digits, or all of a whole part that has more.
func number(x float64) string {
	if x >= 999.5 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

func tableLine(cells ...string) string { return "| " + strings.Join(cells, " | ") + " |\n" }

func tableHeader(names ...string) string {
	return tableLine(names...) + strings.Repeat("| --- ", len(names)) + "|\n"
}
