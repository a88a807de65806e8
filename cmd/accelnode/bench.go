package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/bench"
)

// benchFlags are the flags of bench.
type benchFlags struct {
	callFlags
	run               *runOptions
	inputs            []string
	check, json, asGo bool
	html, link        string
	time              time.Duration
}

func benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [KERNEL...]",
		Short: "Check each variant against the reference, then time it beside the CPU",
		Long: `Check each variant against the reference, then time it beside the CPU.

KERNEL is a task from "accelnode kernels". With none, it takes the tasks of each
--pack, or else all. A wrong variant is not timed, and makes the exit status 1.`,
		Example: `  accelnode bench
  accelnode bench motion_search --input in.y4m -p block=8,16 --html bench.html
  accelnode bench --pack soften --on gpu
  accelnode bench motion_search --link pcie
  accelnode bench --check --depth 8,10,16 -p search=0,16,128`,
	}
	f, flags := new(benchFlags), cmd.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.inputs, "input", nil, "take the data from the start of this video or array `FILE`; repeat it to give each port its own")
	f.define(cmd, []int{8}, []string{"420"})
	f.run = someRunOptions(cmd, "raw", "on", "board", "threads", "hang-limit")
	flags.BoolVar(&f.check, "check", false, "only check, on every call that the built-in jobs make")
	timeFlag(flags, &f.time, "time", bench.DefaultTime, "time each size for about `TIME`, and leave out sizes that take longer")
	flags.StringVar(&f.link, "link", "", "simulate FPGA cores, and project their times for this `LINK`: fifo, uart or pcie")
	flags.BoolVar(&f.json, "json", false, "print JSON")
	flags.BoolVar(&f.asGo, "benchstat", false, "print the format of Go's benchmarks")
	flags.StringVar(&f.html, "html", "", "also write a page with plots to `FILE`")
	cmd.RunE = f.bench
	return cmd
}

func (f *benchFlags) conflict(cmd *cobra.Command) error {
	switch {
	case f.json && f.asGo:
		return usagef("give --json or --benchstat, not both")
	case f.html == "-":
		return usagef("--html needs a file, since standard output carries the results")
	case f.time <= 0:
		return usagef("--time must be above 0, such as 2s")
	case f.inputs != nil && (f.check || cmd.Flag("depth").Changed || cmd.Flag("chroma").Changed):
		return usagef("--check, --depth and --chroma are for generated data; leave them out to check and time on --input")
	}
	return nil
}

func (f *benchFlags) bench(cmd *cobra.Command, names []string) error {
	ctx := cmd.Context()
	if err := f.conflict(cmd); err != nil {
		return err
	}
	request, err := f.request(cmd, names)
	if err != nil {
		return err
	}
	files, err := media.OpenAll(ctx, f.inputs, f.run.files)
	if err != nil {
		return err
	}
	defer closeAll(files)
	outputs, page := media.NewOutputs(f.run.files, files...), io.Discard
	defer outputs.Abort()
	for i, file := range files {
		in, err := bench.ReadInput(ctx, f.inputs[i], file)
		if err != nil {
			return err
		}
		request.Inputs = append(request.Inputs, in)
	}
	if f.html != "" {
		if page, err = outputs.CreatePlain(ctx, f.html); err != nil {
			return err
		}
	}
	request.Every = f.check
	report, err := f.measure(cmd, request)
	if err != nil {
		return err
	}
	if err := report.WriteHTML(page); err != nil {
		return err
	}
	if err := outputs.Commit(ctx); err != nil {
		return err
	}
	err = f.print(cmd.OutOrStdout(), report)
	if n := report.Bad(); n > 0 {
		return fmt.Errorf("variants that are wrong or failed: %d", n)
	}
	return err
}

// measure runs the bench, and records which of the packs' variants passed.
func (f *benchFlags) measure(cmd *cobra.Command, request bench.Request) (_ *bench.Report, err error) {
	manager := openManager(f.run.config)
	o := bench.Options{Threads: manager.Threads(), CheckOnly: f.check, Time: f.time, HangLimit: rm.DefaultHangLimit, Progress: showStep}
	if f.run.config.HangLimit > 0 {
		o.HangLimit = f.run.config.HangLimit
	}
	if o.Devices, err = manager.Devices(cmd.Context()); err != nil {
		return nil, err
	}
	if f.link != "" || slices.ContainsFunc(o.Devices, func(d drivers.Device) bool { return d.Info().Board != nil }) {
		request.ForCores = kernels.CoreCalls()
	}
	cases, err := request.Cases(cmd.Context())
	if err != nil {
		return nil, err
	}
	if f.link != "" || f.run.config.On == nil {
		if o.Devices, err = bench.WithSimulator(o.Devices, cases, f.link); err != nil {
			return nil, err
		}
	}
	report, err := bench.Run(cmd.Context(), cases, o)
	if showStep(""); err != nil {
		return nil, err
	}
	if err := report.Record(drivers.CacheDir()); err != nil {
		note("the outcome is not remembered: %v", err)
	}
	return report, nil
}

// showStep replaces the last line of a terminal. A log gets nothing.
func showStep(text string) {
	if width, _, err := term.GetSize(2); err == nil {
		fmt.Fprintf(os.Stderr, "\r\x1b[K%.*s", max(width-1, 0), text)
	}
}

func (f *benchFlags) print(w io.Writer, r *bench.Report) error {
	switch {
	case f.json:
		return printJSON(w, r)
	case f.asGo:
		return r.WriteGo(w)
	}
	for _, k := range r.Kernels {
		if len(k.Results) == 0 {
			continue
		}
		fmt.Fprintln(w, k.Title())
		if k.Baseline != "" {
			fmt.Fprintf(w, "  data: %s; baseline: %s\n", k.Data, k.Baseline)
		}
		fmt.Fprint(w, table("  ", k.Rows()))
		for _, line := range k.Remarks() {
			fmt.Fprintln(w, " ", line)
		}
		fmt.Fprintln(w)
	}
	for _, line := range r.Notes {
		fmt.Fprintln(w, line)
	}
	_, err := fmt.Fprintln(w, "Verdict:", r.Verdict)
	return err
}
