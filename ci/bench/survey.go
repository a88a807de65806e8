package main

import (
	"cmp"
	"log"
	"regexp"
	"slices"
	"strings"
)

// A cell of a survey is one job on one input, beside its peers. In every command, {in} is the
// input's file, and {NAME} that of any other input in the catalogue.
type cell struct {
	job   string // the row
	input string // the column: a name in the catalogue
	ours  string
	peers []peer // the fastest counts; with none, the time to copy the input does
	// cores lets both sides use the whole machine. Otherwise they are confined to one core.
	cores bool
}

// A peer is another way to do a cell's job.
type peer struct {
	name, command string
	less          string  // if set, a command whose time is taken off
	times         float64 // if set, the job is this many times the work of the command
}

// job returns the command for a job on one thread of the CPU.
func job(words string) string { return "accelnode run " + words + " --on cpu --threads 1" }

// ffmpeg is the peer that passes the input through some options on one thread.
func ffmpeg(options string) peer {
	return peer{name: "FFmpeg", command: "ffmpeg -y -v error -threads 1 -filter_threads 1 -filter_complex_threads 1 -i {in} " + options}
}

// copying stands in where there is no peer.
var copying = peer{name: "copy", command: "dd status=none bs=1M if={in} of=copy.bin"}

// A timing is what a cell measured, in seconds.
type timing struct {
	job, input, peer string
	ours, theirs     float64
}

func (t timing) ratio() float64 { return t.theirs / t.ours }

func byRatio(x, y timing) int { return cmp.Compare(x.ratio(), y.ratio()) }

// survey adds a suite that times cells.
func survey(name string, cells func(*bench) []cell) {
	suites[surveyPrefix+name] = func(b *bench) {
		for _, c := range cells(b) {
			if b.only.MatchString(c.job + "/" + c.input) {
				b.timings = append(b.timings, b.time(c))
			}
		}
		b.timings = slices.DeleteFunc(b.timings, func(t timing) bool { return t.peer == "" })
	}
}

const surveyPrefix = "survey-"

// time races a cell's commands.
func (b *bench) time(c cell) timing {
	if len(c.peers) == 0 {
		c.peers = []peer{copying}
	}
	commands := []string{b.expand(c, c.ours)}
	for _, p := range c.peers {
		commands = append(commands, b.expand(c, p.command))
		if p.less != "" {
			commands = append(commands, b.expand(c, p.less))
		}
	}
	samples := b.race(commands...)
	next := func() (seconds float64) {
		seconds, samples = samples[0].seconds, samples[1:]
		return seconds
	}
	t := timing{job: c.job, input: c.input, ours: next()}
	for _, p := range c.peers {
		took := next()
		if p.less != "" {
			took -= next()
		}
		if took *= cmp.Or(p.times, 1); took > 0 && (t.peer == "" || took < t.theirs) {
			t.peer, t.theirs = p.name, took
		}
	}
	if t.peer == "" {
		log.Printf("%s/%s: the peer is too quick to time by a difference", c.job, c.input)
	}
	return t
}

// expand returns a command of a cell as it is run, and makes the inputs that it names.
func (b *bench) expand(c cell, command string) string {
	command = regexp.MustCompile(`\{[\w:.-]+\}`).ReplaceAllStringFunc(strings.ReplaceAll(command, "{in}", "{"+c.input+"}"), func(name string) string {
		return b.file(name[1 : len(name)-1])
	})
	if c.cores {
		return command
	}
	return oneCore + command
}
