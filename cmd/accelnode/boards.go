package main

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/kernels"
	"github.com/accelnode/accelnode/rm/bringup"
)

const imageHelp = "IMAGE is a built-in core, by default " + bringup.DefaultCore + ", or the .toml file that fpga build wrote.\nNote that " + buses.Caveat + "."

// namedBoards returns the boards that a command is for, and the image for each.
// A PCIe card gets none unless one is named.
func namedBoards(o *runOptions, args []string) ([]buses.Bus, []*image.Image, error) {
	list, err := buses.Named(o.config.Boards)
	if err != nil {
		return nil, nil, err
	} else if len(list) == 0 {
		return nil, nil, usagef("name a board with --board or in %s; accelnode doctor lists what is plugged in", buses.File())
	}
	images := make([]*image.Image, len(list))
	for i, bus := range list {
		if d := bus.Describe(); len(args) > 0 || !d.Fixed {
			if images[i], err = bringup.FindImage(d, bus.Type(), append(args, bringup.DefaultCore)[0]); errors.Is(err, bringup.ErrNoSuchImage) {
				return nil, nil, usageError{err}
			} else if err != nil {
				return nil, nil, err
			}
		}
	}
	return list, images, nil
}

func fpgaLoadCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "load [IMAGE]",
		Short:   "Load an image into each named board's SRAM, and confirm it",
		Long:    "Load an image into each named board's SRAM, and confirm it. A PCIe card is only asked what it runs.\n\n" + imageHelp,
		Example: "  accelnode fpga load convolve --board usb:FT4XK2PA\n  accelnode fpga load soften/soften-uart.toml",
		Args:    cobra.MaximumNArgs(1),
	}
	o := someRunOptions(cmd, "board")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		list, images, err := namedBoards(o, args)
		if err != nil {
			return err
		}
		for i, bus := range list {
			id, err := bringup.Load(cmd.Context(), bus, images[i])
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "%s runs core %q of build %s\n", bus.Describe().Name, id.Core, id.Build)
		}
		return nil
	}
	return cmd
}

func fpgaTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "test [IMAGE]",
		Short:   "Test each named board's memory, link and cores",
		Long:    "Test each named board's memory and link with an image, and then each core against its reference.\n\n" + imageHelp,
		Example: "  accelnode fpga test --board usb:FT4XK2PA,fifo=FT6Q9B1C\n  accelnode fpga test --board pcie:03:00.0 --json",
		Args:    cobra.MaximumNArgs(1),
	}
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	span := new(time.Duration)
	timeFlag(cmd.Flags(), span, "time", time.Second, "measure the latency and each speed for about `TIME`")
	o := someRunOptions(cmd, "board")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *span <= 0 || *span > 24*time.Hour {
			return usagef("--time must be above 0 and at most 24h, such as 2s")
		}
		list, images, err := namedBoards(o, args)
		if err != nil {
			return err
		}
		text := cmd.OutOrStdout()
		if *asJSON {
			text = io.Discard
		}
		var reports []*bringup.Report
		for i, bus := range list {
			fmt.Fprintf(text, "%s: %s\n", bus.Describe().Name, bus.Describe().Model)
			test := bringup.Test{
				Bus: bus, Image: images[i], Cores: bringup.Cores(fpga.New(bus, bus.Type()), kernels.CoreCalls()), Span: *span,
				Progress: func(s bringup.Step) { fmt.Fprintf(text, "  %-15s %-9s %s\n", s.Name, s.State, s.Result) },
			}
			r := test.Run(cmd.Context())
			if reports = append(reports, r); cmd.Context().Err() != nil {
				return cmd.Context().Err()
			} else if !r.Passed && err == nil {
				err = fmt.Errorf("board %s failed its test", r.Board)
			}
		}
		if *asJSON {
			return errors.Join(printJSON(cmd.OutOrStdout(), reports), err)
		}
		return err
	}
	return cmd
}
