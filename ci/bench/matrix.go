package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// line gives a cell as a line of a table.
func (t timing) line() string {
	return tableLine(t.job, t.input, duration(t.ours), t.peer+" "+duration(t.theirs), t.short()+"×")
}

// short gives the ratio's whole part, or two significant digits if that has fewer. It rounds
// down, so that no cell seems to reach a goal that it misses.
func (t timing) short() string {
	places := max(1-int(math.Floor(math.Log10(t.ratio()))), 0)
	return fmt.Sprintf("%.*f", places, math.Floor(t.ratio()*math.Pow10(places))/math.Pow10(places))
}

// A matrix is the jobs that have columns in common.
type matrix struct {
	columns []string
	rows    [][]timing
}

// matrices lays cells out as tables of ratios. An input is a column if three jobs have it,
// and a job joins the first table that has any of its columns.
func matrices(timings []timing) (tables []string) {
	uses := map[string]int{}
	for _, t := range timings {
		uses[t.input]++
	}
	order := slices.Concat(videos, arrays, sounds, distinct(timings, inputOf))
	var all []matrix
	for _, job := range distinct(timings, func(t timing) string { return t.job }) {
		cells := slices.DeleteFunc(slices.Clone(timings), func(t timing) bool { return t.job != job })
		columns := slices.DeleteFunc(distinct(cells, inputOf), func(input string) bool { return uses[input] < 3 })
		at := slices.IndexFunc(all, func(m matrix) bool {
			return len(m.columns)+len(columns) == 0 || slices.ContainsFunc(columns, func(c string) bool { return slices.Contains(m.columns, c) })
		})
		if at < 0 {
			at, all = len(all), append(all, matrix{})
		}
		columns = append(columns, all[at].columns...)
		slices.SortFunc(columns, func(x, y string) int { return slices.Index(order, x) - slices.Index(order, y) })
		all[at] = matrix{slices.Compact(columns), append(all[at].rows, cells)}
	}
	for _, m := range all {
		tables = append(tables, m.String())
	}
	return tables
}

func inputOf(t timing) string { return t.input }

// String gives the table. Cells with no column of their own share a last one.
func (m matrix) String() string {
	lines, width := [][]string{slices.Concat([]string{"Job", "Against"}, m.columns, []string{"Other inputs"})}, 2+len(m.columns)
	for _, cells := range m.rows {
		ratios, others := make([]string, len(m.columns)), []string(nil)
		for _, t := range cells {
			if at := slices.Index(m.columns, t.input); at >= 0 {
				ratios[at] = t.short()
			} else {
				others, width = append(others, t.input+": "+t.short()), 3+len(m.columns)
			}
		}
		lines = append(lines, slices.Concat([]string{cells[0].job, peersOf(cells)}, ratios, []string{strings.Join(others, "; ")}))
	}
	text := []string{tableHeader(lines[0][:width]...)}
	for _, line := range lines[1:] {
		text = append(text, tableLine(line[:width]...))
	}
	return strings.Join(text, "")
}

// peersOf names what a row is against, with its time if that is the same for all of the row.
func peersOf(cells []timing) string {
	if timed := distinct(cells, func(t timing) string { return t.peer + " " + duration(t.theirs) }); len(timed) == 1 {
		return timed[0]
	}
	return strings.Join(distinct(cells, func(t timing) string { return t.peer }), "; ")
}

// distinct returns the keys of the cells, in the order of their first use.
func distinct(cells []timing, key func(timing) string) (keys []string) {
	for _, t := range cells {
		if k := key(t); !slices.Contains(keys, k) {
			keys = append(keys, k)
		}
	}
	return keys
}
