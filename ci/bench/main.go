// Bench times whole processes of accelnode beside their peers, in one run, and
// regenerates the tables and plots of docs/performance.md. Run it from the top of the checkout:
//
//	go run ./ci/bench [flags] [SUITE...]
//
// Each suite runs in a process of its own, so one that fails leaves the others. A suite is a
// function in suites that reports rows, or a survey of cells.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"
)

// suites holds each suite by name.
var suites = map[string]func(*bench){}

// A bench is one run of a suite. Its methods end the process on an error.
type bench struct {
	runs    int
	cpu     bool           // compare CPU time, not the clock
	only    *regexp.Regexp // picks the cells of matrices
	source  string         // the footage that clips are made from
	inputs  string         // the folder that keeps inputs from run to run
	dir     string         // for outputs and links to inputs; commands run in it
	timings []timing       // the cells of the suite's matrices
}

// dirVariable gives a suite's process its folder.
const dirVariable = "ACCELNODE_BENCH_DIR"

func main() {
	log.SetFlags(0)
	b := &bench{inputs: must(filepath.Abs(".tools/bench")), dir: os.Getenv(dirVariable)}
	flag.IntVar(&b.runs, "runs", 5, "take the least of up to this many runs")
	flag.StringVar(&b.source, "clip", "../shared/media/video/street1080.264", "clean 1080p camera footage, of about 50 frames")
	flag.BoolVar(&b.cpu, "cpu", false, "compare CPU time instead of the clock's, for a loaded machine")
	only := flag.String("only", "", "of a matrix, time only the cells whose ROW/COLUMN matches this `regexp`")
	binary := flag.String("bin", "", "time this `accelnode`, instead of building one")
	write := flag.Bool("write", false, "replace each suite's block of "+pagePath+" as it finishes")
	flag.Parse()
	b.only, b.source = must(regexp.Compile(*only)), must(filepath.Abs(b.source))
	if *write && (*only != "" || b.cpu) {
		log.Fatal("-write takes whole suites by the clock, so it does not go with -only or -cpu")
	}
	if b.dir != "" {
		b.run(flag.Arg(0), *write)
		return
	}

	names, all := flag.Args(), slices.Sorted(maps.Keys(suites))
	if len(names) == 0 {
		names = all
	}
	for _, name := range names {
		if suites[name] == nil {
			log.Fatalf("no suite is named %q; they are %s", name, all)
		}
	}
	check(os.MkdirAll(b.inputs, 0o750))
	if *binary == "" {
		*binary = ".tools/bench/bin/accelnode"
		b.output("CGO_ENABLED=0 go build -o " + *binary + " ./cmd/accelnode")
	}
	// An interrupt ends the suite's process, and this one then removes its folders.
	interrupted, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	var failed []string
	for _, name := range names {
		fmt.Printf("\n## %s\n\n", name)
		start := time.Now()
		if err := launch(interrupted, name, must(filepath.Abs(*binary))); err != nil {
			failed = append(failed, name)
		}
		fmt.Printf("\n%s took %.0f s.\n", name, time.Since(start).Seconds())
		check(interrupted.Err())
	}
	if stop(); failed != nil {
		log.Fatalf("these suites failed: %s", failed)
	}
}

// launch runs a suite in a new process and folder, with this one's flags.
func launch(ctx context.Context, name, binary string) error {
	dir := must(filepath.Abs(must(os.MkdirTemp(".tools", "bench-"))))
	nodes := must(os.MkdirTemp("", "bench")) // short enough for a socket's path, and open to other users
	defer func() { check(errors.Join(os.RemoveAll(dir), os.RemoveAll(nodes))) }()
	check(os.Chmod(nodes, 0o711)) //nolint:gosec // they can only pass through
	check(os.Symlink(binary, filepath.Join(dir, "accelnode")))
	syscall.Sync() // so that the disk is not busy with what came before
	cmd := exec.CommandContext(ctx, must(os.Executable()), append(slices.Clone(os.Args[1:len(os.Args)-flag.NArg()]), name)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(),
		dirVariable+"="+dir,
		"TMPDIR="+nodes,
		"PATH="+strings.Join([]string{dir, must(filepath.Abs(".tools/peers/bin")), os.Getenv("PATH")}, ":"),
		"ACCELNODE_NODE=none", // not the machine's service
		"ACCELNODE_CACHE="+must(filepath.Abs(".tools/bench/cache")))
	return cmd.Run()
}

// run runs a suite in this process.
func (b *bench) run(name string, write bool) {
	suites[name](b)
	for _, t := range slices.SortedStableFunc(slices.Values(b.timings), byRatio) {
		fmt.Print(t.line())
	}
	if write {
		b.publish(name)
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
