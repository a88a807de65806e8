package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/doctor"
)

func devicesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "devices",
		Short:   "List the processors, under the names that --on takes",
		Example: "  accelnode devices\n  accelnode devices --on gpu --json",
		Args:    cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	o := someRunOptions(cmd, "on", "board")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		devices, err := doctor.Devices(cmd.Context(), o.config)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), devices)
		}
		rows := [][]string{{"NAME", "MODEL", "LANES", "MEMORY", "NOTES"}}
		for _, d := range devices {
			memory := "the host's"
			if d.Board != nil {
				memory = humanize.IBytes(uint64(d.Board.Memory * d.Lanes))
			} else if d.Kind != task.CPU && d.Kind != task.Native {
				memory = humanize.IBytes(uint64(d.Memory))
			}
			rows = append(rows, []string{d.Name, d.Model, strconv.Itoa(d.Lanes), memory, deviceNotes(d)})
		}
		fmt.Fprint(cmd.OutOrStdout(), table("", rows))
		if i := slices.IndexFunc(devices, func(d doctor.Device) bool { return d.Note != "" }); i >= 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "\nNote that %s.\n", devices[i].Note)
		}
		return nil
	}
	return cmd
}

func deviceNotes(d doctor.Device) string {
	if d.Kind == task.Native {
		return "runs the C kernels of packs"
	}
	if d.Problem != "" {
		return "not usable: " + d.Problem
	}
	when := func(is bool, text string) string { return map[bool]string{true: text}[is] }
	notes := append(slices.Clone(d.Features), when(d.GPU, "GPU"), when(d.SharesCores && d.Kind != task.CPU, "shares the CPU's cores"),
		when(d.Unified, "shares host memory"), when(d.Display, "drives a display"), d.Version)
	return strings.Join(slices.DeleteFunc(notes, func(text string) bool { return text == "" }), ", ")
}

func doctorCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Say what is missing or denied on this machine, and how to fix it",
		Args:  cobra.NoArgs,
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	o := someRunOptions(cmd, "scratch", "board")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		findings, err := doctor.Examine(cmd.Context(), o.config.Scratch, o.config.Boards)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), findings)
		}
		var rows [][]string
		for _, f := range findings {
			if rows = append(rows, []string{f.Subject, string(f.State), f.Cause}); f.Fix != "" {
				rows = append(rows, []string{"", "", "fix: " + f.Fix})
			}
		}
		fmt.Fprint(cmd.OutOrStdout(), table("", rows))
		return nil
	}
	return cmd
}
