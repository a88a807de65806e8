package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// line gives a cell as a line of a table.
func (t timing) line() string {
	return tableLine(t.job, t.input, duration(t.ours), t.peer+" "+duration(t.theirs), t.short()+"×")
}

// short gives the ratio to two significant digits, or three from 100.
func (t timing) short() string {
	if t.ratio() >= 10 {
		return fmt.Sprintf("%.0f", t.ratio())
	}
	return strconv.FormatFloat(must(strconv.ParseFloat(fmt.Sprintf("%.2g", t.ratio()), 64)), 'f', -1, 64)
}

// A matrix is the jobs that have their columns in common.
type matrix struct {
	columns []string
	rows    [][]timing
}

// matrices lays cells out as tables of ratios. A job joins the first table that has most of
// its columns, and tables of one or two columns become one list.
func matrices(timings []timing) (tables []string) {
	var all []matrix
	for _, job := range distinct(timings, func(t timing) string { return t.job }) {
		cells := slices.DeleteFunc(slices.Clone(timings), func(t timing) bool { return t.job != job })
		at := slices.IndexFunc(all, func(m matrix) bool {
			missing := slices.DeleteFunc(slices.Clone(cells), func(t timing) bool { return slices.Contains(m.columns, t.input) })
			return 2*len(missing) < len(cells)
		})
		if at < 0 {
			at, all = len(all), append(all, matrix{})
		}
		all[at].rows = append(all[at].rows, cells)
		all[at].columns = distinct(slices.Concat(all[at].rows...), func(t timing) string { return t.input })
	}
	var others []string
	for _, m := range all {
		if len(m.columns) > 2 {
			tables = append(tables, m.String())
			continue
		}
		for _, cells := range m.rows {
			ratios := distinct(cells, func(t timing) string { return t.input + ": " + t.short() })
			others = append(others, tableLine(cells[0].job, peersOf(cells), strings.Join(ratios, ", ")))
		}
	}
	if others != nil {
		tables = append(tables, tableHeader("Job", "Against", "Ratios")+strings.Join(others, ""))
	}
	return tables
}

func (m matrix) String() string {
	text := tableHeader(append([]string{"Job", "Against"}, m.columns...)...)
	for _, cells := range m.rows {
		ratios := make([]string, len(m.columns))
		for _, t := range cells {
			ratios[slices.Index(m.columns, t.input)] = t.short()
		}
		text += tableLine(append([]string{cells[0].job, peersOf(cells)}, ratios...)...)
	}
	return text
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
