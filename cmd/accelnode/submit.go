package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
)

func submitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "submit JOB store:INPUT... -o [NAME=]store:OUTPUT... [job options] [run options]",
		Short: "Start a job on a node, and leave it running",
		Long: `Start a job on a node, and leave it running.

It takes the arguments of run, with every input and output in the store, and
prints the job's id for status and cancel. After a crash or a restart of the
node, the job goes on from what it had stored.`,
		Example: "  accelnode store put clip in.y4m\n  accelnode status --wait $(accelnode submit predict store:clip -o store:mv)",
	}
	o := someRunOptions(cmd, "output", "frames", "region", "slice", "raw", "salvage", "on", "threads", "memory", "device-memory", "verify", "hang-limit")
	o.node.define(cmd.Flags())
	takeJob(cmd, func(line jobLine) error {
		if i := slices.IndexFunc(line.inputs, func(word string) bool { return !isStored(word) }); i >= 0 {
			return usagef("a submitted job reads only the store; use accelnode store put NAME %s, and then give store:NAME", line.inputs[i])
		}
		if !line.job.Takes(len(line.inputs)) {
			return line.wrongInputs()
		}
		if len(o.outputs) == 0 {
			return usagef("say where in the store to write, with -o [NAME=]store:OUTPUT")
		}
		if o.node.node() == "" {
			return errNoNode
		}
		defer o.disconnect()
		if err := o.connect(cmd); err != nil {
			return err
		}
		p, err := prepare(cmd.Context(), line, o)
		if err != nil {
			return err
		}
		if err := p.choose(&o.part, nil); err != nil {
			return err
		}
		for _, t := range p.targets {
			if !isStored(t.path) {
				return usagef("a submitted job writes only to the store; give -o %s=store:NAME, and later accelnode store get", t.Name)
			}
			if err := p.storeOutput(o.client, t); err != nil {
				return err
			}
		}
		job := o.clientJob(line.job.Name, p.Job)
		job.Script.Name, job.Script.Text = line.job.Source()
		status, err := o.client.Submit(cmd.Context(), job)
		if err == nil {
			fmt.Fprintln(cmd.OutOrStdout(), status.ID)
		}
		return err
	})
	return cmd
}
