package main

import (
	_ "embed"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	pagePath = "docs/performance.md"
	dataDir  = "docs/performance" // each matrix's times as SUITE.csv, and the plots
)

//go:embed plot.py
var plotter string

// publish puts what a suite measured into the page.
func (b *bench) publish(suite string) {
	var parts []string
	if rows != nil {
		parts = append(parts, tableHeader("Measure", "accelnode", "Against", "Result", "Target", "Met")+strings.Join(rows, ""))
	}
	surveyed := strings.HasPrefix(suite, surveyPrefix)
	if b.timings != nil {
		if !surveyed { // the surveys share a plot
			parts = append(parts, plot(suite))
		}
		parts = append(parts, matrices(b.timings)...)
		save(suite, b.timings)
		b.output(python + b.write("plot.py", plotter) + " " + filepath.Join("../..", dataDir) + " " + suite)
	}
	page := withBlock(string(must(os.ReadFile(pagePath))), suite, strings.Join(append(parts, b.machine()), "\n"))
	if surveyed {
		page = withBlock(page, "worst", plot("survey")+"\n"+worst(loadSurveys()))
	}
	check(os.WriteFile(pagePath, []byte(page), 0o600)) //nolint:gosec // the path is fixed
}

func plot(name string) string { return "![A plot of the ratios](performance/" + name + ".svg)\n" }

func (b *bench) machine() string {
	return fmt.Sprintf("<sub>%s, %d cores; FFmpeg %s; %s</sub>\n", b.output(`sed -n 's/^model name.*: //p; s/^cpu family.*: /family /p' /proc/cpuinfo | head -2 | tac | xargs`),
		runtime.NumCPU(), b.output("ffmpeg -version | awk 'NR == 1 { print $3 }'"), time.Now().Format(time.DateOnly))
}

// withBlock replaces the text between a block's two marks. A block that the page lacks goes at its end.
func withBlock(page, name, text string) string {
	const end = "<!-- end -->\n"
	start := "<!-- bench: " + name + " -->\n"
	before, rest, found := strings.Cut(page, start)
	if !found {
		before += "\n## " + name + "\n\n"
	}
	_, after, _ := strings.Cut(rest, end)
	return before + start + text + end + after
}

func save(suite string, timings []timing) {
	records := [][]string{{"row", "column", "against", "seconds", "seconds against"}}
	for _, t := range timings {
		records = append(records, []string{t.job, t.input, t.peer, fmt.Sprintf("%.4g", t.ours), fmt.Sprintf("%.4g", t.theirs)})
	}
	check(os.MkdirAll(dataDir, 0o750))
	file := must(os.Create(filepath.Join(dataDir, suite+".csv")))
	check(csv.NewWriter(file).WriteAll(records))
	check(file.Close())
}

// loadSurveys returns the saved cells of every survey.
func loadSurveys() (all []timing) {
	for _, path := range must(filepath.Glob(filepath.Join(dataDir, surveyPrefix+"*.csv"))) {
		for _, r := range must(csv.NewReader(strings.NewReader(string(must(os.ReadFile(path))))).ReadAll())[1:] {
			all = append(all, timing{r[0], r[1], r[2], must(strconv.ParseFloat(r[3], 64)), must(strconv.ParseFloat(r[4], 64))})
		}
	}
	return all
}

// worst counts the cells by their ratios, and lists the ten lowest.
func worst(all []timing) string {
	slices.SortStableFunc(all, byRatio)
	under := func(ratio float64) int {
		n, _ := slices.BinarySearchFunc(all, timing{ours: 1, theirs: ratio}, byRatio)
		return n
	}
	lines := []string{fmt.Sprintf("The %d cells: %d at 2× or more, %d from 1× to 2×, and %d under 1×. The ten worst:\n\n",
		len(all), len(all)-under(2), under(2)-under(1), under(1)), tableHeader("Job", "Input", "accelnode", "Against", "Ratio")}
	for _, t := range all[:min(10, len(all))] {
		lines = append(lines, t.line())
	}
	return strings.Join(lines, "")
}
