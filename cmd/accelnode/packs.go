package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/accelnode/accelnode/host/pack"
	"github.com/accelnode/accelnode/host/task"
)

// addPackFlag gives a command --pack, for loadPacks.
func addPackFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray("pack", nil, "load the kernel pack in `DIR`; may be repeated")
}

// packDirs returns the folders of --pack, each once.
func packDirs(cmd *cobra.Command) (dirs []string) {
	for _, dir := range cmd.Flag("pack").Value.(pflag.SliceValue).GetSlice() {
		if !slices.ContainsFunc(dirs, func(other string) bool { return sameFile(other, dir) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// loadPacks returns the built-in tasks with the additions of each --pack.
func loadPacks(cmd *cobra.Command) (task.Registry, []*pack.Pack, error) {
	tasks := registry()
	var packs []*pack.Pack
	for _, dir := range packDirs(cmd) {
		p, err := pack.Load(dir, tasks)
		if err != nil {
			return nil, nil, err
		}
		packs = append(packs, p)
	}
	return tasks, packs, nil
}

func kernelsNewCommand() *cobra.Command {
	var hdl bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Write a working kernel pack to the new folder NAME",
		Long: `Write a working kernel pack to the new folder NAME.

It has a manifest, a kernel in C and in OpenCL, a script and a README. Its task
takes the name of the folder. With --hdl, a Verilog core stands in for the OpenCL.`,
		Example: "  accelnode kernels new soften\n  accelnode run soften/soften.star in.y4m -o out.y4m --pack soften",
		Args:    cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			dir, scaffold := args[0], pack.Scaffold
			if hdl {
				scaffold = pack.ScaffoldHDL
			}
			name, err := scaffold(dir, registry())
			if errors.Is(err, pack.ErrName) {
				return usageError{err}
			} else if err != nil {
				return err
			}
			note("wrote the pack %s; try it with:", dir)
			fmt.Fprintf(os.Stderr, "  accelnode run %s --pack %s\n  accelnode bench %s --pack %[2]s\n", filepath.Join(dir, name+".star"), dir, name)
			return nil
		},
	}
	cmd.Flags().BoolVar(&hdl, "hdl", false, "write a core for an FPGA, in Verilog")
	return cmd
}
