package main

import (
	"bytes"
	"context"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// oneCore starts a command that is confined to one core, with all its threads.
const oneCore = "taskset -c 0 "

// A sample is what one command took.
type sample struct {
	seconds float64 // on the clock
	mib     float64 // peak resident memory
}

func (b *bench) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(context.Background(), args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = b.dir, os.Stderr
	return cmd
}

// output runs a shell command in the work folder, and returns what it prints.
func (b *bench) output(script string) string {
	out, err := b.command("sh", "-c", script).Output()
	if err != nil {
		log.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

// race runs commands in turn, several times over, so that drift in the machine
// hits them alike. It returns the quickest run of each. A command is words
// between spaces, with no shell.
func (b *bench) race(commands ...string) []sample {
	best := make([]sample, len(commands))
	for run := range b.runs {
		for i, line := range commands {
			// A command that takes seconds is steady enough after two runs.
			if run >= 2 && best[i].seconds > 5 {
				continue
			}
			b.removeOutputs(line)
			var said bytes.Buffer
			cmd, start := b.command(strings.Fields(line)...), time.Now()
			if cmd.Stderr = &said; cmd.Run() != nil {
				log.Fatalf("%s: %v\n%s", line, cmd.ProcessState, &said)
			}
			took := time.Since(start).Seconds()
			if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok && (run == 0 || took < best[i].seconds) {
				best[i] = sample{took, float64(usage.Maxrss) / 1024}
			}
		}
	}
	return best
}

// removeOutputs deletes the files that a command names with -o or of=, so that its time
// does not include freeing those of an earlier run.
func (b *bench) removeOutputs(line string) {
	for _, match := range regexp.MustCompile(` (?:-o (?:\w+=)?|of=)(\w+\.\w+)`).FindAllStringSubmatch(line, -1) {
		check(os.RemoveAll(filepath.Join(b.dir, match[1])))
	}
}

// input returns the name of a file in the work folder. If it is missing, a shell
// command makes it, by writing to $OUT.
func (b *bench) input(name, script string) string {
	if _, err := os.Stat(filepath.Join(b.dir, name)); err != nil {
		b.output("OUT=new-" + name + "; " + script + " && mv $OUT " + name)
	}
	return name
}

// clean returns the 1080p footage as Y4M.
func (b *bench) clean() string {
	if _, err := os.Stat(b.source); err != nil {
		log.Fatalf("%v; give camera footage with -clip", err)
	}
	check(os.Setenv("CLIP", b.source))
	name := regexp.MustCompile(`\W`).ReplaceAllString(filepath.Base(b.source), "_") + ".y4m"
	return b.input(name, `ffmpeg -y -v error -i "file:$CLIP" -strict -1 $OUT`)
}

// filtered returns the footage after some options of ffmpeg.
func (b *bench) filtered(prefix, options string) string {
	clean := b.clean()
	return b.input(prefix+"-"+clean, "ffmpeg -y -v error -i "+clean+" "+options+" -strict -1 $OUT")
}

// frames counts the frames of a video.
func (b *bench) frames(file string) float64 {
	return must(strconv.ParseFloat(b.output("ffprobe -v error -count_packets -show_entries stream=nb_read_packets -of csv=p=0 "+file), 64))
}

// metrics runs a Go benchmark several times, and returns each run's figure in a unit.
func (b *bench) metrics(pkg, benchmark, unit string) (values []float64) {
	out := b.output("go test -C ../.. -run '^$' -benchmem -count " + strconv.Itoa(b.runs) + " -bench '^" + benchmark + "$' " + pkg)
	for _, match := range regexp.MustCompile(`([\d.e+]+) `+regexp.QuoteMeta(unit)).FindAllStringSubmatch(out, -1) {
		values = append(values, must(strconv.ParseFloat(match[1], 64)))
	}
	if len(values) == 0 {
		log.Fatalf("%s gave no %s:\n%s", benchmark, unit, out)
	}
	return values
}
