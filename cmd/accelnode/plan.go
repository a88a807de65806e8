package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan JOB [INPUT...] [-o [NAME=]PATH]... [job options] [run options]",
		Short: "Show a job's stages, tiles, devices and reasons, without running it",
		Long: `Show a job's stages, tiles, devices and reasons, without running it.

It takes the same arguments as run, and writes no file. With no -o, it plans
every output.`,
		Example: `  accelnode plan predict in.y4m -o mv.npy --memory 32MiB
  accelnode plan reconstruct --dot | dot -Tsvg > plan.svg`,
	}
	asDot := cmd.Flags().Bool("dot", false, "print a graph for Graphviz")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	var o runOptions
	o.define(cmd.Flags())
	takeJob(cmd, func(line jobLine) error {
		if *asDot && *asJSON {
			return usagef("give --dot or --json, not both")
		}
		p, err := prepare(cmd.Context(), line, &o)
		if err != nil {
			return err
		}
		defer p.close()
		if err := p.choose(&o.part, p.Graph.Outputs); err != nil {
			return err
		}
		plan, err := openManager(o.config).Plan(cmd.Context(), p.Job)
		switch w := cmd.OutOrStdout(); {
		case err != nil:
			return err
		case *asJSON:
			return printJSON(w, plan)
		case *asDot:
			fmt.Fprint(w, plan.Dot())
		default:
			fmt.Fprint(w, plan)
		}
		return nil
	})
	return cmd
}
