package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm"
	"github.com/accelnode/accelnode/rm/bench"
)

func kernelsBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build [KERNEL...]",
		Short: "Compile and tune OpenCL kernels ahead of time",
		Long: `Compile and tune OpenCL kernels ahead of time.

It takes the calls that the built-in jobs make and the examples of each --pack,
and keeps the fastest work-group shape for each on each device. Later runs find
the binaries in the cache. With no KERNEL, it takes the tasks of each --pack, or
else all.`,
		Example: "  accelnode kernels build\n  accelnode kernels build --on gpu --depth 12 --chroma 422 -p block=8,16",
	}
	var f callFlags
	f.define(cmd, []int{8, 10}, []string{"420", "422", "444"})
	o := someRunOptions(cmd, "on")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		request, err := f.request(cmd, names)
		if err != nil {
			return err
		}
		devices, err := rm.Open(o.config).Devices(cmd.Context())
		if err != nil {
			return err
		}
		devices = slices.DeleteFunc(devices, func(d drivers.Device) bool { return d.Info().Kind != task.OpenCL })
		if len(devices) == 0 {
			return errors.New("there is no OpenCL device to build for; see accelnode devices and accelnode doctor")
		}
		request.Every = true
		cases, err := request.Cases(cmd.Context())
		if err != nil {
			return err
		}
		failed := 0
		for _, d := range devices {
			err := bench.Build(cmd.Context(), cases, d, func(b bench.Built) {
				if fmt.Fprintln(cmd.OutOrStdout(), b); b.Err != nil {
					failed++
				}
			})
			if err != nil {
				return err
			}
		}
		if failed > 0 {
			return fmt.Errorf("kernels that could not be built: %d", failed)
		}
		return nil
	}
	return cmd
}
