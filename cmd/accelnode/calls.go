package main

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/kernels/jobs"
	"github.com/accelnode/accelnode/rm/bench"
)

// The size of the clip from which bench and kernels build take the usual calls.
const usualWidth, usualHeight, usualFrames = 1920, 1080, 8

// someRunOptions gives a command only the named flags of run.
func someRunOptions(cmd *cobra.Command, names ...string) *runOptions {
	o, all := new(runOptions), pflag.NewFlagSet("", pflag.ContinueOnError)
	o.define(all)
	for _, name := range names {
		cmd.Flags().AddFlag(all.Lookup(name))
	}
	return o
}

// callFlags choose the calls that bench and kernels build work on.
type callFlags struct {
	depths  []int
	chromas []string
	params  map[string][]string
}

func (f *callFlags) define(cmd *cobra.Command, depths []int, chromas []string) {
	f.params = map[string][]string{}
	cmd.Flags().IntSliceVar(&f.depths, "depth", depths, "take the built-in jobs' calls at these `BITS`, with commas")
	cmd.Flags().StringSliceVar(&f.chromas, "chroma", chromas, "and in these `FORMATS`: mono, 411, 420, 422, 444")
	cmd.Flags().FuncP("param", "p", "give a task's parameter or a job's option each of some values: `NAME=V[,V...]`; may be repeated", func(text string) error {
		name, values, _ := strings.Cut(text, "=")
		if name == "" || values == "" {
			return errors.New("give a name and values, as in block=8,16")
		}
		f.params[name] = append(f.params[name], strings.Split(values, ",")...)
		return nil
	})
	addPackFlag(cmd)
}

// request asks for the calls of the named tasks.
func (f *callFlags) request(cmd *cobra.Command, names []string) (r bench.Request, err error) {
	r.Names, r.Params, r.LeftOut = names, f.params, func(why error) { note("left out: %v", why) }
	for _, depth := range f.depths {
		for _, text := range f.chromas {
			chroma := strings.ToLower(strings.TrimSpace(text))
			if _, ok := bench.Chromas[chroma]; !ok {
				return r, usagef("--chroma takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(bench.Chromas)), ", "), text)
			}
			if depth < 8 || depth > 16 {
				return r, usagef("--depth takes 8 to 16, not %d", depth)
			}
			r.Clips = append(r.Clips, bench.Clip{Width: usualWidth, Height: usualHeight, Frames: usualFrames, Depth: depth, Chroma: chroma})
		}
	}
	if r.Clips == nil {
		return r, usagef("--chroma needs a format, such as 420")
	}
	if r.Tasks, r.Packs, err = loadPacks(cmd); err != nil {
		return r, err
	}
	r.Jobs, err = jobs.All(cmd.Context(), r.Tasks)
	return r, err
}
