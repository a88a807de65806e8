// Bench times whole processes of accelnode beside their peers, in one run, and
// prints the tables of docs/performance.md. Run it from the top of the checkout:
//
//	go run ./ci/bench [flags] [SUITE...]
//
// Each file here adds one suite.
package main

import (
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// suites holds each suite by name.
var suites = map[string]func(*bench){}

// A bench is one run of the suites. Its methods end the program on an error.
type bench struct {
	runs   int
	cpu    bool           // compare CPU time, not the clock
	only   *regexp.Regexp // picks a survey's cells
	source string         // the footage that clips are made from
	inputs string         // the folder that keeps inputs from run to run
	dir    string         // for outputs and links to inputs; commands run in it
}

func main() {
	log.SetFlags(0)
	b := &bench{}
	flag.IntVar(&b.runs, "runs", 5, "take the least of this many runs")
	flag.StringVar(&b.source, "clip", "../shared/media/video/street1080.264", "clean 1080p camera footage, of about 50 frames")
	flag.BoolVar(&b.cpu, "cpu", false, "compare CPU time instead of the clock's, for a loaded machine")
	only := flag.String("only", "", "of a survey, time only the cells whose JOB/INPUT matches this `regexp`")
	binary := flag.String("bin", "", "time this `accelnode`, instead of building one")
	flag.Parse()
	names := flag.Args()
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(suites))
	}
	b.only = must(regexp.Compile(*only))
	b.source, b.inputs = must(filepath.Abs(b.source)), must(filepath.Abs(".tools/bench"))
	check(os.MkdirAll(b.inputs, 0o750))
	b.dir = must(os.MkdirTemp(filepath.Dir(b.inputs), "bench-"))
	defer os.RemoveAll(b.dir) //nolint:errcheck // only scratch
	tools := []string{b.dir, must(filepath.Abs(".tools/peers/bin")), os.Getenv("PATH")}
	check(os.Setenv("PATH", strings.Join(tools, ":")))
	check(os.Setenv("ACCELNODE_NODE", "none")) // not the machine's service
	check(os.Setenv("ACCELNODE_CACHE", filepath.Join(b.inputs, "cache")))
	if *binary == "" {
		*binary = ".tools/bench/bin/accelnode"
		b.output("CGO_ENABLED=0 go build -C ../.. -o " + *binary + " ./cmd/accelnode")
	}
	check(os.Symlink(must(filepath.Abs(*binary)), filepath.Join(b.dir, "accelnode")))

	fmt.Printf("%s; %s\n", b.output(`sed -n 's/^model name.*: //p; s/^cpu family.*: /family /p' /proc/cpuinfo | head -2 | xargs`),
		b.output("ffmpeg -version | head -1 | cut -d' ' -f1-3"))
	for _, name := range names {
		if suites[name] == nil {
			log.Fatalf("no suite is named %q; they are %s", name, slices.Sorted(maps.Keys(suites)))
		}
		fmt.Printf("\n## %s\n\n| Measure | accelnode | Against | Result | Target | Met |\n| --- | --- | --- | --- | --- | --- |\n", name)
		suites[name](b)
	}
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A target is a bound on a result. The zero value is no target.
type target struct {
	bound float64
	upper bool
}

func atLeast(x float64) target { return target{x, false} }
func atMost(x float64) target  { return target{x, true} }

// row prints one measure. unit follows the result and the target.
func row(measure, ours, against string, result float64, unit string, t target) {
	goal, met := "", ""
	if t.bound != 0 {
		goal, met = fmt.Sprintf("≥ %g%s", t.bound, unit), "no"
		if t.upper {
			goal = fmt.Sprintf("≤ %g%s", t.bound, unit)
		}
		if t.upper && result <= t.bound || !t.upper && result >= t.bound {
			met = "yes"
		}
	}
	fmt.Printf("| %s | %s | %s | %.3g%s | %s | %s |\n", measure, ours, against, result, unit, goal, met)
}

// versus prints how many times faster accelnode is than a peer. Times are in seconds.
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
