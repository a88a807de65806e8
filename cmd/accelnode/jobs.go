package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/script"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/kernels/jobs"
)

func jobsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "jobs [JOB]",
		Short:   "List the built-in jobs, or describe one job or script",
		Example: "  accelnode jobs\n  accelnode jobs predict\n  accelnode jobs mine.star --json",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	addPackFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		tasks, packs, err := loadPacks(cmd)
		if err != nil {
			return err
		}
		names := args
		if len(args) == 0 {
			names = jobs.Names()
			for _, p := range packs {
				names = append(names, p.Scripts...)
			}
		}
		var (
			all  []*script.Job
			rows [][]string
		)
		for _, name := range names {
			job, err := loadJob(cmd.Context(), name, tasks)
			if err != nil {
				return err
			}
			all, rows = append(all, job), append(rows, []string{name, job.Summary})
		}
		switch w := cmd.OutOrStdout(); {
		case *asJSON:
			return printJSON(w, all)
		case len(args) == 1:
			printJob(w, "accelnode run "+args[0], all[0])
		default:
			fmt.Fprint(w, table("", rows))
		}
		return nil
	}
	return cmd
}

func isScript(name string) bool { return strings.EqualFold(filepath.Ext(name), ".star") }

func isJob(name string) bool { return isScript(name) || slices.Contains(jobs.Names(), name) }

// loadJob loads a built-in job or a script.
func loadJob(ctx context.Context, name string, tasks task.Registry) (*script.Job, error) {
	if !isScript(name) {
		job, err := jobs.Load(ctx, name, tasks)
		if err != nil {
			return nil, usageError{err}
		}
		return job, nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return script.Load(ctx, name, file, tasks)
}

// inputName gives an input as a line of usage shows it.
func inputName(in script.Entry) string {
	if in.Optional {
		return "[" + strings.ToUpper(in.Name) + "]"
	}
	return strings.ToUpper(in.Name)
}

// printJob prints a job's help. command is how it is invoked, without arguments.
func printJob(w io.Writer, command string, job *script.Job) {
	for _, text := range []string{job.Summary, job.Doc} {
		if text != "" {
			fmt.Fprintf(w, "%s\n\n", text)
		}
	}
	fmt.Fprintf(w, "Usage:\n  %s\n", jobUsage(command, job))
	for _, part := range jobParts(job) {
		printSection(w, part.heading, part.rows)
	}
}

func jobUsage(command string, job *script.Job) string {
	for _, in := range job.Inputs {
		command += " " + inputName(in)
	}
	return command + " -o [NAME=]PATH... [options]"
}

// A jobPart is the name and meaning of each of a job's inputs, outputs or options.
type jobPart struct {
	heading, role string
	rows          [][]string
}

func jobParts(job *script.Job) []jobPart {
	var inputs, options, outputs [][]string
	for _, in := range job.Inputs {
		inputs = append(inputs, []string{strings.ToUpper(in.Name), in.Doc})
	}
	for _, o := range job.Options {
		flag, doc := fmt.Sprintf("--%s %s", o.Flag(), o.Kind), o.Doc
		if o.Kind == script.Bool {
			flag = "--" + o.Flag()
		}
		if o.Required {
			doc += " (required)"
		} else if o.Default != "" {
			doc += fmt.Sprintf(" (default %s)", o.Default)
		}
		options = append(options, []string{flag, strings.TrimSpace(doc)})
	}
	for _, out := range job.Outputs {
		outputs = append(outputs, []string{out.Name, out.Doc})
	}
	return []jobPart{{"Inputs", "input", inputs}, {"Outputs", "output", outputs}, {"Job options", "option", options}}
}
