package rm

import (
	"errors"
	"slices"
	"strings"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga"
	"github.com/accelnode/accelnode/drivers/fpga/buses"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/host/task"
	"github.com/accelnode/accelnode/rm/place"
	"github.com/accelnode/accelnode/rm/plan"
)

// boards returns the user's boards that are plugged in, and the simulated one
// if c.On names it. It is an error if a word picks only boards that are not.
func (c Config) boards() ([]drivers.Device, error) {
	list, err := buses.Named(c.Boards)
	if errors.Is(err, buses.ErrUsage) {
		return nil, plan.UsageError(err.Error())
	} else if err != nil {
		return nil, err
	}
	var devices, missing []drivers.Device
	var why []error
	for _, bus := range list {
		d := fpga.New(bus, bus.Type())
		if err := bus.Check(); err != nil {
			missing, why = append(missing, d), append(why, err)
		} else {
			devices = append(devices, d)
		}
	}
	for i, d := range missing {
		if slices.ContainsFunc(c.On, func(word string) bool { return picks(word, d) && unmet([]string{word}, devices) != "" }) {
			return nil, why[i]
		}
	}
	if !c.simulates() {
		return devices, nil
	}
	simulator, err := fpga.Simulator(sim.Options{Waveform: c.Waveform})
	return append(devices, simulator), err
}

func (c Config) simulates() bool {
	return slices.ContainsFunc(c.On, func(word string) bool { return strings.EqualFold(word, "sim") })
}

// forBoards returns whether a call is one that a named board can run.
func forBoards(candidates []place.Candidate) func(*task.Call) bool {
	return func(c *task.Call) bool {
		return slices.ContainsFunc(candidates, func(d place.Candidate) bool {
			b := d.Info().Board
			if !d.Named || b == nil {
				return false
			}
			_, k, err := c.Best(task.FPGA)
			return err == nil && b.Check(k.Program.Core) == nil
		})
	}
}
