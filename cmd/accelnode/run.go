package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/rm/monitor"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run JOB [INPUT...] [-o [NAME=]PATH]... [job options] [run options]",
		Short: "Run a built-in job or a script",
		Long: `Run a built-in job or a script.

JOB is a name from "accelnode jobs", or a .star file; "accelnode run JOB --help"
shows its inputs, outputs and options. Only the outputs that -o asks for are
computed, and each file appears whole or not at all. The extension picks the
format, and - is standard input or output. With no input, the job runs on a
synthesised clip.`,
		Example: `  accelnode run predict
  accelnode run predict in.y4m -o vectors=mv.npy -o residual=res.y4m --block 16 --search 16
  accelnode run reconstruct res.y4m mv.npy -o back.y4m --block 16
  accelnode run predict in.mp4 -o flow=flow.y4m --frames 100:200 --region 256x256+640+360
  ffmpeg -i in.mkv -f yuv4mpegpipe - | accelnode run predict - -o flow=- | ffplay -`,
	}
	var o runOptions
	o.define(cmd.Flags())
	o.node.define(cmd.Flags())
	cmd.Flags().BoolVar(&o.summary, "summary", false, "say what limited the run even if standard error is no terminal")
	takeJob(cmd, func(line jobLine) error {
		o.weighService(cmd, line)
		defer o.disconnect()
		if err := o.connect(cmd); err != nil {
			return err
		}
		p, err := prepare(cmd.Context(), line, &o)
		if err != nil {
			return err
		}
		defer p.close()
		if len(p.targets) == 0 && p.demo == nil {
			return p.nothingAsked()
		}
		if err := p.choose(&o.part, p.Graph.Outputs[:1]); err != nil {
			return err
		}
		outputs := media.NewOutputs(o.files, p.files...)
		defer outputs.Abort()
		switch err := p.run(cmd.Context(), &o, outputs); {
		case !media.ClosedPipe(err):
			return err
		case outputs.Unfinished():
			return fmt.Errorf("%w: its reader closed it early, so the output files were not finished and are not kept", err)
		}
		return nil
	})
	return cmd
}

// nothingAsked lists the outputs, rather than work for hours and keep nothing.
func (p *prepared) nothingAsked() error {
	var rows [][]string
	for _, out := range p.Graph.Outputs {
		doc := p.line.job.OutputDoc(out.Name)
		if doc == "" {
			doc = out.Streams[0].Type().String()
		}
		rows = append(rows, []string{"-o " + out.Name + "=PATH", doc})
	}
	return usagef("say which outputs of %s to write:\n%s", p.line.job.Name, strings.TrimSuffix(table("  ", rows), "\n"))
}

// run computes the outputs and commits them.
func (p *prepared) run(ctx context.Context, o *runOptions, outputs *media.Outputs) error {
	reportFile, err := p.create(ctx, o, outputs)
	if err != nil {
		return err
	}
	if err := p.follow(ctx, o, outputs); err != nil {
		return err
	}
	compute := o.runner(p.line.job.Name, p.checkFiles)
	if p.demo != nil {
		if err := p.demo.start(ctx, compute, &p.Job); err != nil {
			return err
		}
	}
	p.Probe = o.report != "" || o.trace != ""
	bar := showProgress(&p.Job)
	report, err := compute(ctx, p.Job)
	bar.remove()
	if report != nil {
		printNotes(report.Notes)
	}
	if err != nil {
		return err
	}
	limit := report.Limit()
	if reportFile != nil {
		if err := printJSON(reportFile, struct {
			*monitor.Report
			Limit *monitor.Limit `json:"limit,omitempty"`
		}{report, limit}); err != nil {
			return err
		}
	}
	if err := outputs.Commit(ctx); err != nil {
		return err
	}
	for _, in := range p.files {
		printNotes(in.Notes())
	}
	printNotes(outputs.Summary())
	printTimeliness(report.Realtime)
	if p.demo != nil {
		p.demo.summarise(os.Stderr, p.line, report, p.framed())
	} else if bar != nil {
		fmt.Fprintln(os.Stderr, bar.summary(report))
	}
	if limit != nil && p.demo == nil && (bar != nil || o.summary) {
		fmt.Fprintln(os.Stderr, limit.Text)
	}
	return nil
}

// create starts every output, and returns where the report goes, if anywhere.
func (p *prepared) create(ctx context.Context, o *runOptions, outputs *media.Outputs) (report io.Writer, err error) {
	for _, t := range p.targets {
		if isStored(t.path) {
			if err := p.storeOutput(o.client, t); err != nil {
				return nil, err
			}
			continue
		}
		if !media.IsTable(t.Layout()) && isTerminal(t.path) {
			return nil, usagef("output %s is binary data, so it is not written to a terminal; name a file, or pipe it to a program", t.Name)
		}
		if err := p.spareScript(t.path); err != nil {
			return nil, err
		}
		if p.Outputs[t.Name], err = outputs.Create(t.path); err != nil {
			return nil, err
		}
	}
	for _, text := range []struct {
		path string
		to   *io.Writer
	}{{o.report, &report}, {o.trace, &p.Trace}} {
		if text.path == "" {
			continue
		}
		if isStored(text.path) {
			return nil, usagef("a report or a trace goes to a file, not to %s", text.path)
		}
		if err := p.spareScript(text.path); err != nil {
			return nil, err
		}
		if *text.to, err = outputs.CreatePlain(ctx, text.path); err != nil {
			return nil, err
		}
	}
	return report, nil
}

// spareScript refuses to write over the job's script, which is an input too.
func (p *prepared) spareScript(path string) error {
	if isScript(p.line.name) && sameFile(path, p.line.name) {
		return usagef("%s: this output is the same file as the script; choose another name", path)
	}
	return nil
}

// isTerminal reports whether an output would go to this process's terminal.
func isTerminal(path string) bool {
	if path == "-" {
		return term.IsTerminal(1)
	}
	return sameFile(path, "/dev/tty") ||
		term.IsTerminal(1) && sameFile(path, "/dev/stdout") || term.IsTerminal(2) && sameFile(path, "/dev/stderr")
}

func sameFile(a, b string) bool {
	first, err := os.Stat(a)
	second, other := os.Stat(b)
	return err == nil && other == nil && os.SameFile(first, second)
}

func printNotes(notes []string) {
	for _, text := range notes {
		note("%s", text)
	}
}
