package main

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/drivers/fpga/image"
)

func fpgaCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fpga",
		Short: "Build images for FPGA boards, load them and test them",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(fpgaBuildCommand(), fpgaLoadCommand(), fpgaTestCommand())
	return cmd
}

func fpgaBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [CORE...]",
		Short: "Make the bitstreams of cores",
		Long: `Make the bitstreams of cores, each with its manifest.

A CORE is the name of a built-in core, or a folder with a core.toml. With none,
it takes all built-in cores. An iCE40 board needs Yosys, nextpnr and IceStorm. For
a Xilinx board it writes the manifest, and a project for you to build with Vivado.`,
		Example: "  accelnode fpga build soften --link uart\n  accelnode fpga build search --board myboard.toml -o images",
	}
	flags := cmd.Flags()
	boardName := flags.String("board", image.DefaultBoard, "a built-in `BOARD`, or a .toml file that describes one")
	linkNames := flags.StringSlice("link", nil, "the `LINK`s to build for: fifo, uart or axis (default all that the board has)")
	out := flags.StringP("output", "o", "", "write to `DIR` (default the core's folder, or else the current one)")
	seed := flags.Int("seed", image.DefaultSeed, "the placer's seed; another may meet timing")
	keep := flags.Bool("keep", false, "keep each project, with the tools' logs, in a folder beside its image")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		b, err := image.FindBoard(*boardName)
		if err != nil {
			return usageError{err}
		}
		links, err := b.Choose(*linkNames)
		if err != nil {
			return usageError{err}
		}
		if len(names) == 0 {
			names = image.BuiltinCores()
		}
		cores, dirs := make([]image.Core, len(names)), make([]string, len(names))
		for i, name := range names {
			if cores[i], dirs[i], err = image.FindCore(name); err != nil {
				return usageError{err}
			}
		}
		for i, core := range cores {
			for _, link := range links {
				dir, o := cmp.Or(*out, dirs[i], "."), image.Options{Seed: *seed}
				if *keep || b.Family == image.Xilinx {
					o.Work = filepath.Join(dir, core.Name+"-"+string(link))
				}
				note("building %s for the %s link of %s", core.Name, link, b.Name)
				im, err := image.Build(cmd.Context(), b, link, core, o)
				if err != nil {
					return err
				}
				manifest, err := im.Write(dir)
				if err != nil {
					return err
				}
				printBuilt(cmd.OutOrStdout(), manifest, im, o.Work)
			}
		}
		return nil
	}
	return cmd
}

func printBuilt(w io.Writer, manifest string, im *image.Image, work string) {
	if im.Built == nil {
		fmt.Fprintf(w, "%s: not built here; run vivado -mode batch -source %s\n", manifest, filepath.Join(work, "build.tcl"))
		return
	}
	cells, rams := im.Built.Resources[image.LogicCells], im.Built.Resources[image.BlockRAMs]
	fmt.Fprintf(w, "%s.bin: %d of %d logic cells, %d of %d block RAMs, runs at %g MHz and could at %.1f\n",
		strings.TrimSuffix(manifest, ".toml"), cells.Used, cells.Available, rams.Used, rams.Available, im.ClockMHz, im.Built.MaxMHz[image.ShellClock])
}
