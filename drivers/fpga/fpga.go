// Package fpga is the driver for an FPGA board on any bus, real or simulated.
// Each channel of the board is a lane. A batch's operands stay in host memory, and
// each row of its applications slides through the board's own.
//
// A board serves one session at a time; Open waits for its turn. A Device and
// its sessions are safe for concurrent use.
package fpga

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"github.com/accelnode/accelnode/drivers"
	"github.com/accelnode/accelnode/drivers/fpga/board"
	"github.com/accelnode/accelnode/drivers/fpga/image"
	"github.com/accelnode/accelnode/drivers/fpga/sim"
	"github.com/accelnode/accelnode/host/task"
)

type device struct {
	bus  board.Bus
	is   board.Description
	kind *image.Board
	info drivers.Info
	turn chan struct{} // full while the bus is in use

	mu     sync.Mutex
	images map[string]*image.Image // by key
	// booted is what a Fixed board runs, or nil if it could not be asked.
	booted func() *board.Identity
}

// turns holds the turn of each real board, by name, for all managers of a process.
var turns sync.Map

// New returns the device on a bus, whose board is of the given kind.
func New(bus board.Bus, kind *image.Board) drivers.Device {
	d := &device{bus: bus, is: bus.Describe(), kind: kind, turn: make(chan struct{}, 1), images: map[string]*image.Image{}}
	d.booted = sync.OnceValue(d.identify)
	if !d.is.Simulated {
		turn, _ := turns.LoadOrStore(d.is.Name, d.turn)
		d.turn = turn.(chan struct{})
	}
	d.info = drivers.Info{
		Name: d.is.Name, Kind: task.FPGA, Model: d.is.Model, Lanes: d.is.Channels,
		Version: fmt.Sprintf("protocol %d on %s", image.Protocol, d.is.Link),
		Board: &drivers.Board{
			Link: string(d.is.Link), Memory: kind.Memory, ClockMHz: kind.ClockMHz, Rate: kind.Links[d.is.Link].Rate,
			LoadTime: d.is.LoadTime, Simulated: d.is.Simulated,
			Check: d.check, Suits: func(c *task.Core) error { _, err := d.imageFor(c); return err },
		},
	}
	if m, ok := bus.(board.Metered); ok {
		d.info.Board.Traffic = m.Traffic
	}
	return d
}

// Simulator returns a device on a simulated board, with all the channels of its link.
func Simulator(o sim.Options) (drivers.Device, error) {
	kind, err := image.FindBoard(cmp.Or(o.Board, image.DefaultBoard))
	if err != nil {
		return nil, err
	}
	o.Board, o.Link = kind.Name, cmp.Or(o.Link, image.FIFO)
	o.Channels = kind.Links[o.Link].Channels
	return New(sim.New(o), kind), nil
}

func (d *device) Info() drivers.Info { return d.info }

func (d *device) Open(ctx context.Context, c drivers.Config) (drivers.Session, error) {
	select {
	case d.turn <- struct{}{}:
		return newSession(d, c), nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
