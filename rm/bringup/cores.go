package bringup

import (
	"context"
	"fmt"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/conform"
	"github.com/accelnode/accelnode/host/task"
)

// Cores returns the checks of some calls' cores on a board.
func Cores(d drivers.Device, calls []*task.Call) (cores []Core) {
	for _, c := range calls {
		variant, kernel, _ := c.Best(task.FPGA)
		cores = append(cores, Core{kernel.Program.Core.Name, func(ctx context.Context) error {
			if err := d.Info().Board.Check(kernel.Program.Core); err != nil {
				return fmt.Errorf("%w: %w", ErrSkipped, err)
			}
			return conform.Check(ctx, c, conform.Subject{Device: d, Variant: variant}, conform.Options{Trials: 6, Samples: 1 << 14})
		}})
	}
	return cores
}
