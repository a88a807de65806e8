package main

import (
	"bytes"
	"context"
	"fmt"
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
// hits them alike. It returns the quickest run of each.
func (b *bench) race(commands ...string) []sample {
	best := make([]sample, len(commands))
	for run := range b.runs {
		for i, line := range commands {
			// The longer a command takes, the fewer runs it needs to be steady.
			if float64(run)*best[i].seconds > steady {
				continue
			}
			if s := b.once(line); run == 0 || s.seconds < best[i].seconds {
				best[i] = s
			}
		}
	}
	return best
}

// steady is the time, in seconds, after which a command is not run again.
const steady = 1.0

// once times a command: words between spaces, or a line for the shell if it has a pipe, a redirection or a quote.
// A command that prints "seconds: X" on standard error has timed itself.
func (b *bench) once(line string) sample {
	b.removeOutputs(line)
	words := strings.Fields(line)
	if strings.ContainsAny(line, `|<>'"&`) {
		pipeline, confined := strings.CutPrefix(line, oneCore)
		if words = []string{"bash", "-o", "pipefail", "-c", pipeline}; confined {
			words = append(strings.Fields(oneCore), words...)
		}
	}
	var said bytes.Buffer
	cmd, start := b.command(words...), time.Now()
	if cmd.Stderr = &said; cmd.Run() != nil {
		log.Fatalf("%s: %v\n%s", line, cmd.ProcessState, &said)
	}
	s := sample{seconds: time.Since(start).Seconds()}
	if b.cpu {
		s.seconds = (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds()
	}
	if own := regexp.MustCompile(`(?m)^seconds: (\S+)`).FindStringSubmatch(said.String()); own != nil {
		s.seconds = must(strconv.ParseFloat(own[1], 64))
	}
	if usage, ok := cmd.ProcessState.SysUsage().(*syscall.Rusage); ok {
		s.mib = float64(usage.Maxrss) / 1024
	}
	return s
}

// write puts a small file in the work folder, and returns its name.
func (b *bench) write(name, text string) string {
	check(os.WriteFile(filepath.Join(b.dir, name), []byte(text), 0o600))
	return name
}

// removeOutputs deletes the files that a command names with -o, of= or -y, so that its
// time does not include freeing those of an earlier run.
func (b *bench) removeOutputs(line string) {
	for _, match := range regexp.MustCompile(` (?:-o (?:\w+=)?|of=|-y )(\w+\.\w+)`).FindAllStringSubmatch(line, -1) {
		check(os.RemoveAll(filepath.Join(b.dir, match[1])))
	}
}

// frames counts the frames of a video.
func (b *bench) frames(file string) float64 {
	return must(strconv.ParseFloat(b.output("ffprobe -v error -count_packets -show_entries stream=nb_read_packets -of csv=p=0 "+file), 64))
}

// metrics runs a Go benchmark several times, and returns each run's figure in a unit.
func (b *bench) metrics(pkg, benchmark, unit string) (values []float64) {
	binary := filepath.Join(b.dir, notWord.ReplaceAllString(pkg, "_")+".test")
	out := b.output(fmt.Sprintf("cd ../../%s && { test -e '%s' || go test -vet=off -c -o '%[2]s'; } && '%[2]s' -test.run '^$' -test.benchmem -test.benchtime 250ms -test.count %d -test.bench '^%s$'",
		pkg, binary, b.runs, benchmark))
	for _, match := range regexp.MustCompile(`([\d.e+]+) `+regexp.QuoteMeta(unit)).FindAllStringSubmatch(out, -1) {
		values = append(values, must(strconv.ParseFloat(match[1], 64)))
	}
	if len(values) == 0 {
		log.Fatalf("%s gave no %s:\n%s", benchmark, unit, out)
	}
	return values
}
