package main

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/script"
)

// A jobLine is the part of a command line that belongs to the job.
type jobLine struct {
	name    string // as typed
	job     *script.Job
	inputs  []string
	options map[string]string
}

// reserved are the flags that no job's option may be named like. An option hides any
// other flag of its name, so that a new flag breaks no script.
var reserved = []string{"help", "output", "slice", "on", "threads", "memory", "scratch", "pack", "node", "tag-file", "report", "trace"}

// takeJob makes a command accept JOB [INPUT...], with its own flags and the
// job's options in any position, and then call run.
func takeJob(cmd *cobra.Command, run func(jobLine) error) {
	cmd.DisableFlagParsing, cmd.DisableFlagsInUseLine = true, true
	cmd.Flags().SortFlags = false
	cmd.ValidArgsFunction = completeJob
	addPackFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		rest, err := takeFlags(cmd.Flags(), args, func(flag string) bool { return slices.Contains(reserved, flag) })
		if err != nil {
			return err
		}
		help, _ := cmd.Flags().GetBool("help") // cobra defines it
		name, ok := jobName(rest)
		switch {
		case !ok && help:
			return cmd.Help()
		case !ok:
			return usagef("name a job, as in %s predict; accelnode jobs lists them", cmd.CommandPath())
		}
		stored := fetcher{cmd: cmd}
		defer stored.close()
		if err := stored.packs(); err != nil {
			return err
		}
		tasks, _, err := loadPacks(cmd)
		if err != nil {
			return err
		}
		job, err := stored.job(name, tasks)
		if err != nil {
			return err
		}
		for _, o := range job.Options {
			if slices.Contains(reserved, o.Flag()) {
				return fmt.Errorf("%s: option %q clashes with --%s of %s; rename it", job.At(), o.Name, o.Flag(), cmd.CommandPath())
			}
		}
		rest, err = takeFlags(cmd.Flags(), rest, func(flag string) bool {
			return flag == regionOption || flag == framesOption || !slices.ContainsFunc(job.Options, func(o script.Option) bool { return o.Flag() == flag })
		})
		if err != nil {
			return err
		}
		command := cmd.CommandPath() + " " + name
		if help {
			printJob(cmd.OutOrStdout(), command, job)
			fmt.Fprintf(cmd.OutOrStdout(), "\nRun options:\n%s", cmd.Flags().FlagUsages())
			return nil
		}
		line := jobLine{name: name, job: job, options: map[string]string{}}
		if err := line.parse(rest); err != nil {
			return usagef("%w; see %s --help", err, command)
		}
		return run(line)
	}
}

// takeFlags parses the wanted flags among args, and returns all other arguments.
func takeFlags(flags *pflag.FlagSet, args []string, wanted func(flag string) bool) (rest []string, err error) {
	var own []string
	for len(args) > 0 && args[0] != "--" {
		var flag *pflag.Flag
		arg, hasValue := args[0], false
		if long, ok := strings.CutPrefix(arg, "--"); ok {
			long, _, hasValue = strings.Cut(long, "=")
			flag = flags.Lookup(long)
		} else if len(arg) > 1 && arg[0] == '-' {
			flag, hasValue = flags.ShorthandLookup(arg[1:2]), len(arg) > 2
		}
		n := 1
		switch {
		case flag == nil || !wanted(flag.Name):
			rest = append(rest, arg)
		case hasValue || flag.NoOptDefVal != "":
			own = append(own, arg)
		default:
			n = min(2, len(args))
			own = append(own, args[:n]...)
		}
		args = args[n:]
	}
	if err := flags.Parse(own); err != nil {
		return nil, usageError{err}
	}
	return append(rest, args...), nil
}

// jobName finds the job before it is known which of its options take values.
// If no argument is a job, it gives the first that should have been.
func jobName(args []string) (string, bool) {
	words := slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if len(words) == 0 {
		return "", false
	}
	if isStored(words[0]) {
		return words[0], true
	}
	return words[max(slices.IndexFunc(words, isJob), 0)], true
}

// parse reads the job's options and inputs.
func (l *jobLine) parse(args []string) error {
	flags := pflag.NewFlagSet(l.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetNormalizeFunc(func(_ *pflag.FlagSet, name string) pflag.NormalizedName {
		return pflag.NormalizedName(strings.ReplaceAll(name, "_", "-"))
	})
	for _, o := range l.job.Options {
		define := flags.Func
		if o.Kind == script.Bool {
			define = flags.BoolFunc
		}
		define(o.Flag(), o.Doc, func(text string) error {
			l.options[o.Name] = text
			return nil
		})
	}
	if err := flags.Parse(args); err != nil {
		return err
	}
	if flags.Arg(0) != l.name {
		return fmt.Errorf("the job's name must come before its inputs")
	}
	if l.inputs = flags.Args()[1:]; len(l.inputs) > 0 && !l.job.Takes(len(l.inputs)) {
		return l.wrongInputs()
	}
	return nil
}

// leaveOut drops the optional inputs that were not given. With no input and no
// option, those that have examples stay, to be synthesised.
func (l *jobLine) leaveOut() {
	job := *l.job
	for i, in := range job.Inputs {
		_, shown := job.Examples[in.Name]
		if in.Optional && i >= len(l.inputs) && (!shown || len(l.inputs)+len(l.options) > 0) {
			job.Inputs = job.Inputs[:i]
			break
		}
	}
	l.job = &job
}

func (l *jobLine) wrongInputs() error {
	names := make([]string, len(l.job.Inputs))
	for i, in := range l.job.Inputs {
		names[i] = inputName(in)
	}
	return usagef("%s takes the inputs %v, but was given %q", l.job.Name, names, l.inputs)
}
