package main

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/host/client"
	"github.com/accelnode/accelnode/host/media"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/node"
)

// ioThreads is how many goroutines can read and write while every thread computes.
const ioThreads = 3

// runOptions are the flags that run and plan share.
type runOptions struct {
	outputs       []string
	part          partFlags
	files         media.Options
	config        rm.Config
	realtime      realtimeFlags
	node          nodeFlags
	client        *client.Client // once connected
	report, trace string
	summary       bool
}

func (o *runOptions) define(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&o.outputs, "output", "o", nil, "write an output, by default the first, to `[NAME=]PATH`; - is standard output")
	o.part.define(flags)
	flags.StringVar(&o.files.Raw, "raw", "", "the `WxH:FORMAT` of raw video input, such as 1920x1080:yuv420p")
	flags.BoolVar(&o.files.Salvage, "salvage", false, "keep the whole frames of a damaged video or sound")
	flags.StringVar(&o.files.FFmpegOutput, "ffmpeg-output", "", "give ffmpeg these `OPTIONS` for each container that is written, such as \"-c:v libx265 -crf 18\"")
	flags.Func("on", "use these `DEVICES`: auto, cpu, gpu, opencl, fpga, sim or names, with commas (default auto)", func(text string) error {
		for name := range strings.SplitSeq(text, ",") {
			o.config.On = append(o.config.On, strings.ToLower(strings.TrimSpace(name)))
		}
		return nil
	})
	flags.Func("board", "use the FPGA board of this `NAME`: usb:SERIAL[,fifo=SERIAL] or pcie:ADDRESS; may be repeated (default: those in boards.toml)", func(name string) error {
		o.config.Boards = append(o.config.Boards, name)
		_, err := buses.Parse(name, "")
		return err
	})
	flags.Func("threads", "compute on `N` threads (default: every core allowed)", func(text string) (err error) {
		if o.config.Threads, err = strconv.Atoi(text); err != nil || o.config.Threads < 1 || o.config.Threads > rm.MaxThreads {
			return fmt.Errorf("give a whole number from 1 to %d", rm.MaxThreads)
		}
		return nil
	})
	flags.Func("memory", "cap all stream buffers at `SIZE`, such as 256MiB (default: what the plan needs)", sizeFlag(&o.config.Memory))
	flags.Func("device-memory", "use at most `SIZE` on each device other than the CPU", sizeFlag(&o.config.DeviceMemory))
	flags.Func("scratch", "spill to unlinked files in `DIR`", func(dir string) error {
		if info, err := os.Stat(dir); err != nil {
			return err
		} else if !info.IsDir() {
			return errors.New("it is not a folder")
		}
		o.config.Scratch, o.files.Scratch = dir, dir
		return nil
	})
	flags.Func("verify", "check a device's results against the reference: `sample|all` (default sample)", func(text string) error {
		if o.config.VerifyAll = strings.EqualFold(text, "all"); !o.config.VerifyAll && !strings.EqualFold(text, "sample") {
			return errors.New("give sample or all")
		}
		return nil
	})
	flags.Func("hang-limit", fmt.Sprintf("give a device at least this `TIME` for a launch before it counts as hung (default %v)", rm.DefaultHangLimit), func(text string) (err error) {
		if o.config.HangLimit, err = parseTime(text); err != nil || o.config.HangLimit <= 0 || o.config.HangLimit > 24*time.Hour {
			return errors.New("give a time such as 30s or 5m, up to 24h")
		}
		return nil
	})
	o.realtime.define(flags)
	flags.StringVar(&o.report, "report", "", "write times, memory and each device's work to `FILE`, as JSON")
	flags.StringVar(&o.trace, "trace", "", "write a trace for Perfetto to `FILE`")
	flags.Func("waveform", "with --on sim, write the board's signals to `FILE.vcd`", func(name string) error {
		if o.config.Waveform = name; !strings.HasSuffix(strings.ToLower(name), ".vcd") {
			return errors.New("give a name that ends in .vcd")
		}
		return nil
	})
}

// sizeFlag returns the parser of a number of bytes.
func sizeFlag(size *int) func(string) error {
	return func(text string) error {
		return (*node.Size)(size).UnmarshalText([]byte(text))
	}
}

// parseTime reads a time whose units are in any letter case.
func parseTime(text string) (time.Duration, error) { return time.ParseDuration(strings.ToLower(text)) }

// A timeValue is a flag that parseTime reads.
type timeValue time.Duration

// timeFlag defines such a flag, with its default.
func timeFlag(flags *pflag.FlagSet, to *time.Duration, name string, preset time.Duration, usage string) {
	*to = preset
	flags.Var((*timeValue)(to), name, usage)
}

func (*timeValue) Type() string { return "duration" }

func (t *timeValue) Set(text string) error {
	d, err := parseTime(text)
	if *t = timeValue(d); err != nil {
		return errors.New("give a time such as 500ms, 30s or 5m")
	}
	return nil
}

func (t *timeValue) String() string {
	if *t == 0 {
		return "" // so that the help shows no default
	}
	return time.Duration(*t).String()
}

// openManager returns the resource manager, and leaves room beside its threads
// for the goroutines that do I/O.
func openManager(config rm.Config) *rm.Manager {
	m := rm.Open(config)
	runtime.GOMAXPROCS(m.Threads() + ioThreads)
	return m
}
