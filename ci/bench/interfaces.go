package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/accelnode/accelnode/host/graph"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/host/stream"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm"
)

// A use is a built-in job on some inputs, which writes its first output.
type use struct {
	job     string
	inputs  []string
	options string // as --name value
	out     string // the output's file
}

// A size picks the inputs of some jobs.
type size struct {
	name, video, sound string
	side               int // of arrays
	jobs               []string
}

var (
	small = size{"small", "64x64", "short", 64, jobs.Names()}
	large = size{"large", "portrait", "stereo", 2048, jobs.Names()}
	many  = size{name: "many frames", video: "tiny-frames", jobs: []string{"convert", "filter", "predict"}}
)

// use returns a job with inputs of a size.
func (b *bench) use(job string, s size) use {
	video := func() string { return b.file(s.video) }
	numbers := func(dtype string, limit float64, rows, columns int) string {
		return b.noise(dtype, limit, fmt.Sprintf("%dx%d", rows, columns))
	}
	u := use{job: job, out: "out.y4m"}
	switch job {
	case "compare":
		u.inputs, u.out = []string{video(), video()}, "out.csv"
	case "composite":
		u.options = fmt.Sprintf("--size %dx%d --length 20", s.side, max(s.side/2, 64))
	case "convolve": // these types and those of quantize suit the FPGA's cores
		u.inputs, u.out = []string{numbers("u1", 256, s.side, 4*s.side), numbers("i1", 3, 5, 5)}, "out.npy"
	case "quantize":
		u.inputs, u.out = []string{numbers("u1", 256, s.side*s.side/16, 16), numbers("u1", 256, 256, 16)}, "out.npy"
	case "matmul":
		u.inputs, u.out = []string{numbers("f4", 1, s.side, s.side), numbers("f4", 1, s.side, s.side)}, "out.npy"
	case "fir":
		u.inputs, u.out = []string{b.file(s.sound), b.noise("f4", 0.004, "255x")}, "out.wav"
	case "resample":
		u.inputs, u.out = []string{b.file(s.sound)}, "out.wav"
	case "lookup":
		u.inputs = []string{video(), b.noise("u1", 256, "256x")}
	case "reconstruct":
		u.inputs = []string{s.name + "-residual.y4m", s.name + "-vectors.npy"}
		b.output("accelnode run predict " + video() + " -o residual=" + u.inputs[0] + " -o vectors=" + u.inputs[1])
	default:
		u.inputs = []string{video()}
		u.options = map[string]string{
			"filter": "--blur 2 --sharpen 1", "interpolate": "--factor 2", "scale": fmt.Sprintf("--size %dx%[1]d", s.side/2),
		}[job]
		if out, ok := map[string]string{"encode": "out.m2v", "histogram": "out.npy", "motion": "out.npy", "predict": "out.npy"}[job]; ok {
			u.out = out
		}
	}
	return u
}

// String returns the plain command.
func (u use) String() string {
	return strings.Join(strings.Fields(fmt.Sprintf("accelnode run %s %s %s -o %s", u.job, strings.Join(u.inputs, " "), u.options, u.out)), " ")
}

// piped returns the command with a pipe for its first input, and one for its output.
func (u use) piped() string {
	line := strings.Replace(u.String(), "-o "+u.out, "-o - | dd status=none bs=1M of="+u.out, 1)
	if u.inputs != nil {
		line = "cat " + u.inputs[0] + " | " + strings.Replace(line, u.inputs[0], "-", 1)
	}
	return line
}

// A way is one column of a matrix: another command for the same use.
type way struct{ name, command string }

// compare races the ways that -only picks against the plain command, and returns the latter's time.
func (b *bench) compare(label, name, plain string, ways ...way) float64 {
	commands, columns := []string{plain}, []string(nil)
	for _, w := range ways {
		if b.only.MatchString(label + "/" + w.name) {
			commands, columns = append(commands, w.command), append(columns, w.name)
		}
	}
	t := b.race(commands...)
	for i, column := range columns {
		b.timings = append(b.timings, timing{label, column, name, t[i+1].seconds, t[0].seconds})
	}
	return t[0].seconds
}

// eachUse calls f for the jobs of each size, if -only may pick any of its cells.
func (b *bench) eachUse(sizes []size, f func(label string, u use)) {
	rows, _, _ := strings.Cut(b.only.String(), "/")
	for _, s := range sizes {
		for _, job := range s.jobs {
			if label := job + ", " + s.name; must(regexp.MatchString(rows, label)) {
				f(label, b.use(job, s))
			}
		}
	}
}

func init() {
	suites["interfaces"] = func(b *bench) {
		n, r := b.startNode(""), b.startRack(false, "", "")
		defer n.stop()
		defer r.stop()
		b.eachUse([]size{small, large, many}, func(label string, u use) {
			script := u
			script.job = b.write("own.star", string(must(os.ReadFile("kernels/jobs/"+u.job+".star"))))
			plain := b.compare(label, "files", u.String(), way{"Pipes", u.piped()}, way{"Script", script.String()},
				way{"Node", u.String() + " --node " + n.state}, way{"Rack", u.String() + " --node " + r.Nodes[0].Dir})
			if b.only.MatchString(label + "/Go") {
				b.timings = append(b.timings, timing{label, "Go", "files", b.inProcess(u), plain})
			}
		})
	}
}

// inProcess times a use through the Go API, from loading the job to its result, with all samples in memory.
func (b *bench) inProcess(u use) (best float64) {
	ctx, options := context.Background(), map[string]string{}
	for words := strings.Fields(u.options); len(words) > 0; words = words[2:] {
		options[strings.TrimPrefix(words[0], "--")] = words[1]
	}
	var sources []graph.Source
	var layouts []stream.Layout
	for _, name := range u.inputs {
		file := must(media.Open(ctx, filepath.Join(b.dir, name), media.Options{}))
		reader, _ := file.Source().(graph.Reader)
		memory := media.NewMemory(reader.Layout())
		for i, view := range memory.Views() {
			check(reader.Read(ctx, i, view))
		}
		check(file.Close())
		sources, layouts = append(sources, memory), append(layouts, memory.Layout())
	}
	for run := 0; run < b.runs && float64(run)*best <= steady; run++ {
		start := time.Now()
		g := must(must(jobs.Load(ctx, u.job, kernels.Registry())).Graph(ctx, layouts, options))
		job := rm.Job{Graph: g, Inputs: map[string]graph.Source{}, Outputs: map[string]graph.Writer{g.Outputs[0].Name: &media.Memory{}}}
		for i, source := range sources {
			job.Inputs[g.Inputs[i].Name] = source
		}
		must(rm.Open(rm.Config{}).Run(ctx, job))
		if took := time.Since(start).Seconds(); run == 0 || took < best {
			best = took
		}
	}
	return best
}
